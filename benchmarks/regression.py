"""The regressors beside LightGBM, diPLSlib and skada: python -m benchmarks.regression [ROWS...]

With --data FOLDER it prints the accuracy suite's errors and the intervals' coverage instead. diPLSlib and skada are
used if they are installed. Times are of a fit and a prediction of the target, in CPU and in wall seconds.
"""

import argparse
import importlib.util
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count
from lightgbm import LGBMRegressor
from sklearn.linear_model import Ridge

from benchmarks import suite
from benchmarks.harness import Pair, print_table
from domainbridge import AdaptedRegressor, AutoRegressor, DiPLS, ImportanceWeighting

HEADER = ("CPU s", "Wall s", "RMSE / SD")


def mixed_table(rows):
    """32 numbers and 18 categories, with interactions. One column that counts has an offset in the target."""
    rng = np.random.default_rng(0)

    def draw(offset):
        table = pd.DataFrame(rng.standard_normal((rows, 32), np.float32)).add_prefix("x")
        labels = table.x0 * table.x1 + 2 * (table.x2 > 0.5) * table.x3 + table.x4.abs() + table.x5
        for at, size in enumerate([3, 10, 50, 200, 1000, 8] * 3):
            codes = rng.integers(size, size=rows)
            table[f"k{at}"] = pd.Categorical.from_codes(codes, [f"v{each}" for each in range(size)])
            labels += (at < 5) * np.random.default_rng(at).normal(0, 0.5, size)[codes]
        return table.assign(x5=table.x5 + offset), labels.to_numpy() + rng.normal(0, 0.3, rows)

    return Pair(*draw(0), *draw(0.3))


def spectra(rows, width):
    """Mixtures of eight bands. The target's instrument shifts them, and each scan's baseline wanders more."""
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, width)

    def scan(shift, wander):
        amounts = rng.normal(5, 1, (rows, 8))
        bands = np.exp(-(((axis - np.linspace(0.1, 0.9, 8)[:, None] - shift) / 0.1) ** 2))
        baseline = rng.normal(0, wander, (rows, 1)) * np.sin(11 * axis)
        return amounts @ bands + baseline + rng.normal(0, 0.02, (rows, width)), amounts[:, 3]

    return Pair(*scan(0, 0), *scan(0.005, 0.5))


def covariate_shift(rows, width=50):
    rng = np.random.default_rng(0)

    def draw(move):
        table = rng.normal(size=(rows, width)) + move * np.eye(width)[0]
        return table, table[:, 0] ** 2 / 2 + table[:, 1] + rng.normal(0, 0.3, rows)

    return Pair(*draw(0), *draw(0.8))


def timed(predict, pair, runs=3):
    """The least CPU and wall time of a few runs, and the error."""
    times = []
    for _ in range(runs):
        start = np.array([time.process_time(), time.perf_counter()])
        predictions = np.ravel(predict(pair))
        times.append(np.array([time.process_time(), time.perf_counter()]) - start)
    error = np.sqrt(np.mean((predictions - pair.y_target) ** 2)) / pair.y_target.std()
    return *np.min(times, axis=0).tolist(), float(error)


def ours(model, labels=0):
    return lambda pair: pair.fit(model, labels).predict(pair.X_target)


def lightgbm(pair):
    return (
        LGBMRegressor(verbose=-1, n_jobs=cpu_count()).fit(pair.X_source, pair.y_source).predict(pair.X_target)
    )


def on_mixed_table(name, rows):
    """Run in a process of its own, whose peak memory includes the tables."""
    predict = lightgbm if name == "LightGBM" else ours(AutoRegressor(), 50 * ("labels" in name))
    predict(mixed_table(500))
    figures = timed(predict, mixed_table(rows), runs=1)
    return rows, name, *figures, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def table_lines(sizes):
    for rows in sizes:
        for name in "LightGBM", "AutoRegressor", "AutoRegressor, 50 labels":
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                yield pool.submit(on_mixed_table, name, rows).result()


def diplslib(pair):
    """Its solver, since its estimator does not run on current scikit-learn."""
    from diPLSlib.functions import dipals

    source, target = (side - side.mean(axis=0) for side in (pair.X_source, pair.X_target))
    level = pair.y_source.mean()
    return target @ dipals(source, (pair.y_source - level)[:, None], source, target, 8, 1e4)[0] + level


def dipls_lines():
    for rows, width in (40, 700), (400, 100), (2000, 500):
        pair, size = spectra(rows, width), f"{rows} x {width}"
        yield size, "DiPLS", *timed(ours(DiPLS(8, alignment=1e4, preprocess=None)), pair)
        if importlib.util.find_spec("diPLSlib"):
            yield size, "diPLSlib", *timed(diplslib, pair, runs=2)


def skada(name):
    def predict(pair):
        import skada

        count = len(pair.y_source)
        model = getattr(skada, name)(Ridge().set_fit_request(sample_weight=True))
        rows, labels = np.vstack([pair.X_source, pair.X_target]), np.r_[pair.y_source, np.full(count, np.nan)]
        return model.fit(rows, labels, sample_domain=np.repeat([1, -1], count)).predict(pair.X_target)

    return predict


def weighting_lines():
    peers = {"classifier": "DiscriminatorReweight", "kmm": "KMMReweight"}
    for rows, weighting in (1500, "kmm"), (2000, "classifier"), (100_000, "classifier"):
        pair = covariate_shift(rows)
        model = AdaptedRegressor(ImportanceWeighting(weighting, min_effective_share=0))
        yield rows, f"AdaptedRegressor, {weighting}", *timed(ours(model), pair)
        if importlib.util.find_spec("skada"):
            importlib.import_module("skada")  # which turns on the metadata routing that its call needs
            yield rows, f"skada {peers[weighting]}", *timed(skada(peers[weighting]), pair, runs=2)


def suite_table(data):
    """For each set and count of labels, the geometric mean error and the share that 90% intervals hold."""
    records = []
    for name, pair in suite.suite_pairs(data, "natural", sets=suite.REGRESSION):
        for count in 0, 10, 50:
            model, hidden = suite.fit_pair(AutoRegressor(), pair, count)
            low, high = model.predict_interval(pair.X_target).T
            held = ((low <= pair.y_target) & (pair.y_target <= high))[hidden].mean()
            records.append(
                (name, count, np.log(suite.regression_scores(model, pair, hidden)["RMSE / SD"]), held)
            )
    table = pd.DataFrame(records, columns=["set", "labels", "error", "coverage"])
    table = table.pivot_table(index="set", columns="labels", sort=False)
    tuned_on = table.index.isin([each.name for each in suite.REGRESSION if each.tuned_on])
    groups = {"tuned on": table[tuned_on].mean(), "held out": table[~tuned_on].mean(), "all": table.mean()}
    table = pd.concat([table, pd.DataFrame(groups).T])
    table["error"] = np.exp(table["error"])
    print_table(
        "AutoRegressor", ["Set", *(f"{what}, {count} labels" for what, count in table)], table.itertuples()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[25_000, 100_000, 400_000])
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    if options.data:
        return suite_table(options.data)
    warnings.simplefilter("ignore")
    print_table("50 mixed columns", ("Rows", "Model", *HEADER, "Peak GB"), table_lines(options.rows))
    print_table("di-PLS, 8 components", ("Spectra", "Model", *HEADER), dipls_lines())
    return print_table("Importance weighting", ("Rows", "Model", *HEADER), weighting_lines())


if __name__ == "__main__":
    main()
