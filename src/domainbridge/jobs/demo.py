"""A source and a target to try the commands on, made from data that scikit-learn bundles."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.jobs.inputs import File
from domainbridge.store.atomic import make_folder

DESCRIPTION = (
    "Handwritten digits (Alpaydin and Kaynak, UCI), 8 by 8 pixels. The shift is simulated: the target's "
    "images are other digits, seen by a worn scanner that blurs, fades and lights them unevenly."
)


def demo_tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the demo's source and target. Both have a `label` column; the target's is the answer key."""
    from scipy.ndimage import gaussian_filter
    from sklearn.datasets import load_digits

    digits, random = load_digits(), np.random.default_rng(0)
    source, target = np.array_split(random.permutation(len(digits.target)), 2)
    blurred = gaussian_filter(digits.images[target], sigma=(0, 0.6, 0.6))
    gain, glare = random.uniform(0.4, 1.0, (8, 8)), np.linspace(0, 6, 8)
    scanned = blurred * gain + glare + random.normal(0, 0.5, blurred.shape)
    names = [f"pixel_{row}{column}" for row in range(1, 9) for column in range(1, 9)]

    def table(images: np.ndarray, rows: np.ndarray) -> pd.DataFrame:
        pixels = images.reshape(len(rows), -1).clip(0).round().astype(int)
        return pd.DataFrame(pixels, columns=names).assign(label=digits.target[rows])

    return table(digits.images[source], source), table(scanned, target)


def write_demo(folder: File) -> tuple[Path, Path]:
    """Write source.csv and target.csv into `folder`, but never over files that hold something else."""
    tables = dict(zip((Path(folder, "source.csv"), Path(folder, "target.csv")), demo_tables(), strict=True))
    for path, table in tables.items():
        if path.exists() and not (
            path.is_file() and path.read_bytes() == table.to_csv(index=False, lineterminator="\n").encode()
        ):
            raise InputError(
                f"{path} is not as the demo wrote it. Remove it, or name another folder: domainbridge demo FOLDER."
            )
    make_folder(folder)
    for path, table in tables.items():
        write_csv(table, path)
    source, target = tables
    return source, target
