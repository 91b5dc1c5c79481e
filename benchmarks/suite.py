"""The accuracy suite: which source-target pairs it has, and how a method is scored on one.

docs/data-sets.md lists the data, which are not in the repository, and the folder that they go in.
"""

import argparse
import itertools
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import f1_score, roc_auc_score

MIXES = ("natural", "skewed", "none", "unseen")


@dataclass(frozen=True)
class DataSet:
    name: str
    family: str
    #: Whether it is in the half on which defaults were chosen: every second set of its family.
    tuned_on: bool
    most_pairs: int
    folders: tuple[str, ...]


def _family(family, **sets):
    return [
        DataSet(name, family, place % 2 == 0, most_pairs, tuple(folders.split()))
        for place, (name, (most_pairs, folders)) in enumerate(sets.items())
    ]


# fmt: off
CLASSIFICATION = [
    *_family(
        "images", surf=(12, "office_caltech_surf"), msrc_voc=(2, "msrc_voc"), digits=(2, "digits"),
        coil20=(2, "coil20"), googlenet=(6, "office_caltech_googlenet"), photo_art=(2, "photoart50_resnet18"),
        pacs=(6, "pacs_dinov2"),
    ),
    *_family(
        "text", reuters=(2, "reuters_orgs_people reuters_orgs_places reuters_people_places"),
        spam=(8, "spam_ecml06_b"), reviews=(4, "amazon_reviews_400"), newsgroups=(4, "newsgroups20"),
        messages=(6, "spam_minilm"), crisis=(4, "crisis_tweets_minilm"), finance=(2, "finance_minilm"),
    ),
    *_family(
        "measurements", gas=(12, "gas_drift"), activity=(6, "dsads_activity"), corn=(6, "corn_nir"),
        microbiome=(6, "crc_microbiome"), cytometry=(2, "flow_cytometry"), mice=(2, "mice_protein"),
        occupancy=(3, "occupancy"), objects=(1, "outdoor_objects"), lifting=(4, "weight_lifting"),
        wine=(2, "wine_quality"),
    ),
    *_family(
        "records", heart=(12, "heart_disease"), adult=(4, "adult_income"), covertype=(4, "covertype"),
        defects=(4, "defects_nasa"), diabetes=(2, "diabetes_readmission"), electricity=(4, "electricity"),
        lending=(3, "lending_club"), intrusion=(2, "nsl_kdd"), shoppers=(4, "online_shoppers"),
        students=(2, "student_school"),
    ),
]
REGRESSION = _family(
    "regression",
    corn=(2, "regression/corn_moisture regression/corn_oil regression/corn_protein regression/corn_starch"),
    **{name: (3, f"regression/{name}") for name in (
        "wheat_kernels", "cassava_carotene", "soil_clay_nir", "air_sensor_co", "battery_capacity", "beijing_pm25",
        "wind_power", "bike_sharing", "house_prices", "abalone", "wages", "maize_yield",
    )},
)
# fmt: on


@dataclass(frozen=True)
class Pair:
    name: str
    X_source: Any
    y_source: np.ndarray
    X_target: Any
    #: For scoring, and for `shown` to reveal.
    y_target: np.ndarray

    def shown(self, count):
        """The first `count` target labels, but at most half, and NaN for the rest. Rows are in random order."""
        places = np.arange(len(self.y_target))
        return np.where(places < min(count, len(places) // 2), self.y_target, np.nan)


def parser(description):
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    options.add_argument(
        "--cache", type=Path, help="a folder that keeps finished parts; empty it after a change"
    )
    return options


def read_domain(path):
    """One file's features and labels."""
    if path.suffix == ".parquet":
        features = pd.read_parquet(path)
        labels = features.pop("label").to_numpy()
        return features.astype(dict.fromkeys(features.filter(regex="^diag_"), "category")), labels
    with np.load(path) as stored:
        labels = stored["y"].astype(int)
        if "X" in stored:
            features = stored["X"].astype(np.float32)
            return (
                sparse.csr_matrix(features) if path.parent.name.startswith("reuters") else features
            ), labels
        entries = stored["data"].astype(np.float32), stored["indices"], stored["indptr"]
        return sparse.csr_matrix(entries, tuple(stored["shape"])), labels


def domain_files(folder):
    files = sorted(path for path in folder.glob("*") if path.suffix in (".npz", ".parquet"))
    if len(files) < 2:
        raise SystemExit(f"{folder} does not hold a file for each of two or more domains")
    return files


def is_in_time_order(files):
    return all(re.fullmatch(r"t\d", file.stem) for file in files)


def _pair(name, source, source_rows, target, target_rows):
    def part(domain, rows):
        features, labels = domain
        is_table = isinstance(features, pd.DataFrame)
        return (features.iloc[rows].reset_index(drop=True) if is_table else features[rows]), labels[rows]

    return Pair(name, *part(source, source_rows), *part(target, target_rows))


def _unshifted(name, files):
    """All domains together, cut two to one at random."""
    domains = [read_domain(file) for file in files]
    features = pd.concat([table for table, _ in domains], ignore_index=True)
    features = features.astype(dict.fromkeys(domains[0][0].select_dtypes("category"), "category"))
    pooled = features, pd.factorize(np.concatenate([labels for _, labels in domains]), sort=True)[0]
    order, cut = np.random.default_rng(0).permutation(len(features)), 2 * len(features) // 3
    return _pair(name, pooled, order[:cut], pooled, order[cut:])


def thinned(labels, rng):
    """Row numbers that keep all of one class, a tenth of another, and geometric shares of those between."""
    classes = rng.permutation(np.unique(labels))
    members = (rng.permutation(np.flatnonzero(labels == label)) for label in classes)
    shares = np.geomspace(1, 0.1, len(classes))
    return np.concatenate(
        [rows[: max(1, round(len(rows) * share))] for rows, share in zip(members, shares, strict=True)]
    )


def _shifted(name, files, mix, has_classes):
    """The pair of two files, or None if the mix does not suit them."""
    (X_source, y_source), (X_target, y_target) = map(read_domain, files)
    if has_classes:
        classes = np.unique(y_source)
        if not np.isin(y_target, classes).all() or (mix == "unseen" and len(classes) < 4):
            return None
        y_source, y_target = np.searchsorted(classes, y_source), np.searchsorted(classes, y_target)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    source_rows = rng.permutation(len(y_source))
    target_rows = rng.permutation(thinned(y_target, rng) if mix == "skewed" else len(y_target))
    if mix == "unseen":
        source_rows = source_rows[y_source[source_rows] != rng.choice(np.unique(y_target))]
    return _pair(name, (X_source, y_source), source_rows, (X_target, y_target), target_rows)


def pairs_of(data_set, data, mix="natural"):
    """Yield a set's pairs: as published, with "skewed" classes, with an "unseen" class, or with "none" of shift."""
    for folder in data_set.folders:
        files = domain_files(data / folder)
        if mix == "none":
            yield from [_unshifted(folder, files)] if files[0].suffix == ".parquet" else []
            continue
        choices = list(
            (itertools.combinations if is_in_time_order(files) else itertools.permutations)(files, 2)
        )
        for place in np.sort(np.random.default_rng(0).permutation(len(choices))[: data_set.most_pairs]):
            name = f"{folder}:{choices[place][0].stem}->{choices[place][1].stem}"
            if pair := _shifted(name, choices[place], mix, data_set.family != "regression"):
                yield pair


def suite_pairs(data, mix, most=None, sets=CLASSIFICATION):
    """Yield a data set's name and a pair, for the first `most` pairs of each set."""
    for data_set in sets:
        yield from ((data_set.name, pair) for pair in itertools.islice(pairs_of(data_set, data, mix), most))


def fit_pair(model, pair, n_labels=0):
    """The model fitted with that many target labels, and a mask of the target rows that it was not shown."""
    shown = pair.shown(n_labels)
    model.fit(pair.X_source, pair.y_source, X_target=pair.X_target, y_target=shown if n_labels else None)
    return model, np.isnan(shown)


def class_scores(model, pair, hidden):
    """In percent. AUC is the mean over classes, each against the rest; a lower Brier score is better."""
    truth = pair.y_target[hidden]
    probabilities = np.zeros((len(truth), max(pair.y_source.max(), pair.y_target.max()) + 1))
    probabilities[:, model.classes_.astype(int)] = np.asarray(model.predict_proba(pair.X_target))[hidden]
    predicted, present = probabilities.argmax(axis=1), np.unique(truth)
    areas = [roc_auc_score(truth == label, probabilities[:, label]) for label in present if len(present) > 1]
    probabilities[np.arange(len(truth)), truth] -= 1
    return {
        "accuracy": 100 * np.mean(predicted == truth),
        "macro F1": 100 * f1_score(truth, predicted, labels=present, average="macro", zero_division=0),
        "AUC": 100 * np.mean(areas) if areas else np.nan,
        "Brier": 100 * np.square(probabilities).sum(axis=1).mean(),
    }


def regression_scores(model, pair, hidden):
    errors = (np.asarray(model.predict(pair.X_target)) - pair.y_target)[hidden]
    return {"RMSE / SD": np.sqrt(np.square(errors).mean()) / pair.y_target.std()}


def cached(folder, name, records):
    """A table of what the generator `records` yields, which is not run if the folder has the table."""
    path = folder and folder / f"{name}.csv"
    if path and path.is_file():
        return pd.read_csv(path)
    table = pd.DataFrame(records)
    if path:
        folder.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False)
    return table
