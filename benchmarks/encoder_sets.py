"""The folders of images and the tables of text that the encoders are measured on."""

from itertools import permutations

import pandas as pd

SETS = {
    "office_caltech": "images",
    "pacs": "images",
    "crisis_tweets": "texts",
    "finance_sentiment": "texts",
    "spam": "texts",
    "intents_languages": "texts",
}


def domains(data, name):
    """For each domain, a table with one column of paths or of text, and the labels."""
    folder = data / SETS[name] / name
    if SETS[name] == "texts":
        return {file.stem: pd.read_parquet(file) for file in sorted(folder.glob("*.parquet"))}
    files = {each.name: list(each.glob("*/*.jpg")) for each in sorted(folder.iterdir()) if each.is_dir()}
    in_order = {domain: sorted(paths, key=lambda path: int(path.stem)) for domain, paths in files.items()}
    return {
        domain: pd.DataFrame({"image": map(str, paths), "label": [path.parent.name for path in paths]})
        for domain, paths in in_order.items()
    }


def pairs(names):
    """Every source and target. The other languages are translations of each other, so English is on one side."""
    return [pair for pair in permutations(names, 2) if "en" not in names or "en" in pair]
