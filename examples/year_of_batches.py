"""A year of monthly batches from simulated sensors that age. Only January's rows are labelled in full.

The source is used once. Each later month has only the model file of the month before.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from domainbridge import AutoAdapter, check, load, save

GASES = np.array(["acetone", "ammonia", "ethanol", "toluene"])
SENSORS = 12

rng = np.random.default_rng(0)
response = rng.uniform(0.6, 1.4, size=(len(GASES), SENSORS))
# Each sensor ages differently for each gas, so no rescaling of a column undoes it.
ageing = rng.normal(0, 0.05, size=(len(GASES), SENSORS)) + rng.normal(0, 0.07, SENSORS)


def readings(month, count=600):
    gas = rng.integers(len(GASES), size=count)
    age = max(month - 3, 0)  # Nothing changes until April.
    signal = response[gas] + age * ageing[gas] + rng.normal(0, 0.2, (count, SENSORS))
    return pd.DataFrame(signal).add_prefix("sensor_"), GASES[gas]


with tempfile.TemporaryDirectory() as folder:
    first = AutoAdapter().fit(*readings(1))
    save(first, Path(folder, "01.npz"))

    print("month  drift  alarm  never updated  updated  file, kB  moved most")
    for month in range(2, 13):
        batch, truth = readings(month)  # The truth only scores.
        model = load(Path(folder, f"{month - 1:02}.npz"))
        found = check(model, batch)
        model = model.update(batch)
        save(model, path := Path(folder, f"{month:02}.npz"))
        print(
            f"{month:5}  {found.drift:5.2f}  {'yes' if found.drifted else 'no':5}  {first.score(batch, truth):13.1%}  "
            f"{model.score(batch, truth):7.1%}  {path.stat().st_size // 1000:8}  {found.changes(1)}"
        )
