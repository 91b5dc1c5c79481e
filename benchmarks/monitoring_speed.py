"""What noticing drift costs: python -m benchmarks.monitoring_speed [PYTHON]

PYTHON is the interpreter of an environment with nannyml and statsmodels: NannyML needs older libraries than ours.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.columns import mixed_table
from benchmarks.harness import best_time, dense_pair, print_table
from domainbridge import AutoAdapter, SourceOnly, check, save
from domainbridge.assess.monitoring.watch import Watch
from domainbridge.jobs.predict import predict_file
from domainbridge.numerics.selection import EXACT_ROWS, sample_indices

ROWS = 100_000
# Drift of each column by the same distances, and accuracy and AUC without labels, for one batch.
_NANNYML = """
import json, sys, time, warnings
import nannyml, pandas as pd
warnings.simplefilter("ignore")
reference, batch = (pd.read_parquet(path) for path in sys.argv[1:])
columns = [name for name in batch if name not in ("risk", "predicted")]
drift = nannyml.UnivariateDriftCalculator(
    columns, continuous_methods="kolmogorov_smirnov", categorical_methods="l_infinity", chunk_number=1
).fit(reference)
quality = nannyml.CBPE(
    ["accuracy", "roc_auc"], y_pred="predicted", y_pred_proba="risk", y_true="label",
    problem_type="classification_binary", chunk_number=1,
).fit(reference)
times = []
for _ in range(2):
    start = time.perf_counter()
    drift.calculate(batch), quality.estimate(batch)
    times.append(time.perf_counter() - start)
print(json.dumps(min(times)))
"""


def labelled(rows, seed):
    table = mixed_table(rows, 30, 18, seed)
    return table, (table.x0 * table.x1 + table.x2 > 0).to_numpy().astype(int)


def nannyml_seconds(python, folder, model, reference, labels, batch):
    """It is given the predictions, and its fit on the reference is not timed."""
    paths = [folder / "reference.parquet", folder / "batch.parquet"]
    for path, table in zip(paths, (reference.assign(label=labels), batch), strict=True):
        risk = model.predict_proba(table)[:, 1]
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        table.assign(risk=risk, predicted=(risk > 0.5).astype(int)).to_parquet(path)
    environment = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1", "PYTHONPATH": ""}
    done = subprocess.run(
        [python, "-c", _NANNYML, *paths], env=environment, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def added_to_predict(name, model, file, folder):
    """The time inside the check's own calls, since the difference of two runs would be mostly noise."""
    save(model, folder / "model.npz")
    spent = []

    def timed(method):
        def run(*arguments):
            start = time.perf_counter()
            result = method(*arguments)
            spent.append(time.perf_counter() - start)
            return result

        return run

    with mock.patch.multiple(Watch, add_rows=timed(Watch.add_rows), findings=timed(Watch.findings)):
        whole = best_time(lambda: predict_file(folder / "model.npz", file, folder / "out.csv"), most=1)
    return name, whole - sum(spent), sum(spent), f"{sum(spent) / (whole - sum(spent)):.0%}"


def predict_rows(model, batch, folder):
    for count in (2_000, ROWS):
        batch[:count].to_csv(folder / "batch.csv", index=False)
        yield added_to_predict(f"{count:,} x 48 mixed, CSV, auto", model, folder / "batch.csv", folder)
    pair = dense_pair(20_000)
    np.savez(folder / "batch.npz", X=pair.X_target)
    yield added_to_predict(
        "20,000 x 256, npz, source-only", pair.fit(SourceOnly()), folder / "batch.npz", folder
    )


def check_rows(model, batch, peer):
    """`peer` times NannyML on a table. Each side pays for the predictions that it needs, or neither does."""
    sample = batch.iloc[sample_indices(len(batch), EXACT_ROWS)]
    predicting = [best_time(partial(model.predict_proba, rows)) for rows in (batch, sample)]
    ours, outputs = best_time(partial(check, model, batch)), model.predict_proba(sample)
    with mock.patch("domainbridge.assess.monitoring.watch.map_rows", return_value=outputs):
        given = best_time(partial(check, model, batch))
    whole, sampled = (peer(rows) if peer else np.nan for rows in (batch, sample))
    for start, taken, our, their in (
        ("Rows and a model", "every row", ours, whole + predicting[0]),
        ("Rows and a model", "the same sample", ours, sampled + predicting[1]),
        ("Rows and predictions", "every row", given, whole),
    ):
        yield start, taken, our, their, their / our


def main():
    (source, labels), (target, truth), (batch, _) = (
        labelled(10_000, 0),
        labelled(10_000, 1),
        labelled(ROWS, 2),
    )
    model = AutoAdapter().fit(source, labels, X_target=target)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(
            "predict, seconds",
            ["File", "The rest", "The check", "Added"],
            predict_rows(model, batch, folder),
        )
        peer = partial(nannyml_seconds, sys.argv[1], folder, model, target, truth) if sys.argv[1:] else None
        print_table(
            f"Drift and estimated quality of {ROWS:,} x 48 mixed; `check` takes a sample of {EXACT_ROWS:,}",
            ["Both start from", "NannyML takes", "Our s", "NannyML s", "Ratio"],
            check_rows(model, batch, peer),
        )


if __name__ == "__main__":
    main()
