"""check and update on the suite: python -m benchmarks.monitoring --data FOLDER [PART...]

without_source  train and then update, against a fit that sees the source's rows; and which pairs check flags
numbers         the same on the regression sets, with 10 labels
in_order        batches in time order, only the first labelled: updated each time, against not updated
alarms          how often other rows of the fitted target raise an alarm
unchanging      fifty updates on one stream, without labels and with some
"""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import suite
from benchmarks.harness import print_table
from domainbridge import AutoAdapter, AutoRegressor, check, load, save
from domainbridge.data.tables import select_rows


def through_file(model):
    """The model as its file gives it back, and that file's kilobytes."""
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := Path(folder, "model.npz"))
        return load(path), path.stat().st_size // 1000


def is_number(data_set):
    return data_set.family == "regression"


def default_for(data_set):
    return AutoRegressor() if is_number(data_set) else AutoAdapter()


def score(model, rows, truth, hidden=slice(None)):
    """Accuracy in percent, or RMSE over the standard deviation."""
    predicted = model.predict(rows)[hidden]
    if isinstance(model, AutoRegressor):
        return np.sqrt(np.square(predicted - truth[hidden]).mean()) / truth.std()
    return 100 * np.mean(predicted == truth[hidden])


def pair_records(data_set, options):
    n_labels = 10 if is_number(data_set) else 0
    for pair in itertools.islice(suite.pairs_of(data_set, options.data), options.pairs):
        fitted, hidden = suite.fit_pair(default_for(data_set), pair, n_labels)
        trained = through_file(default_for(data_set).fit(pair.X_source, pair.y_source))[0]
        updated = trained.update(pair.X_target, pair.shown(n_labels))
        models = {"not adapted": trained, "with the source": fitted, "updated": updated}
        scores = {name: score(each, pair.X_target, pair.y_target, hidden) for name, each in models.items()}
        found = check(trained, pair.X_target)
        estimate = found.estimated_rmse / pair.y_target.std() if n_labels else 100 * found.estimated_accuracy
        yield {
            "set": data_set.name,
            "tuned on": data_set.tuned_on,
            **scores,
            "estimate": estimate,
            "flagged": found.drifted,
        }


def all_records(name, records, sets, options):
    each = (suite.cached(options.cache, f"{name}, {one.name}", records(one, options)) for one in sets)
    return pd.concat(each, ignore_index=True)


def print_by_set(title, records, columns, geometric=False):
    """A line for each set, for each half of the sets, and for all."""
    values = np.log(records[columns]) if geometric else records[columns]
    means = values.groupby([records["tuned on"], records["set"]], sort=False).mean()
    halves = means.groupby(level=0).mean().rename({True: "tuned on", False: "held out"})
    table = pd.concat([means.droplevel(0), halves, means.mean().to_frame("all").T])
    print_table(title, ["Set", *columns], (np.exp(table) if geometric else table).itertuples())


_MODELS = ["not adapted", "with the source", "updated"]


def without_source(options):
    records = all_records("without source", pair_records, chosen(suite.CLASSIFICATION, options), options)
    print_by_set("Accuracy, %", records, _MODELS)
    harmed = records[records["with the source"] - records["not adapted"] > 5]
    print(f"\nFlagged: {harmed.flagged.sum()} of the {len(harmed)} pairs where adapting gains over 5 points.")
    errors = (records["estimate"] - records["not adapted"]).abs().groupby(records["set"]).mean()
    print(f"The estimate of the model that is not adapted is {errors.mean():.1f} points off.")


def numbers(options):
    records = all_records("numbers", pair_records, chosen(suite.REGRESSION, options), options)
    print_by_set("RMSE / SD, 10 labels", records, [*_MODELS, "estimate"], geometric=True)


def batches_of(data_set, data):
    files = suite.domain_files(data / data_set.folders[0])
    if len(files) > 2 and (data_set.name == "gas" or suite.is_in_time_order(files)):
        return [suite.read_domain(file) for file in files]
    return []


def order_records(data_set, options):
    source, *batches = batches_of(data_set, options.data)
    trained = latest = default_for(data_set).fit(*source)
    once = default_for(data_set).fit(*source, X_target=batches[0][0])
    for rows, truth in batches:
        latest = through_file(latest.update(rows))[0]
        models = {
            "not updated": trained,
            "fitted once": once,
            "from the first": trained.update(rows),
            "updated": latest,
        }
        scores = {name: score(model, rows, truth) for name, model in models.items()}
        yield {"set": data_set.name, "tuned on": data_set.tuned_on, **scores}


def in_order(options):
    for title, sets in ("Accuracy, %", suite.CLASSIFICATION), ("RMSE / SD", suite.REGRESSION):
        if sets := [each for each in chosen(sets, options) if batches_of(each, options.data)]:
            records = all_records("in order", order_records, sets, options)
            print_by_set(f"{title}, in time order", records, list(records)[2:], geometric=is_number(sets[0]))


def alarm_records(data_set, options):
    """The model is fitted for half of the target. Batches of 20 rows and more come from the other half."""
    pair, rng = next(suite.pairs_of(data_set, options.data)), np.random.default_rng(0)
    fitted, others = np.array_split(np.arange(len(pair.y_target)), 2)
    model = default_for(data_set).fit(
        pair.X_source, pair.y_source, X_target=select_rows(pair.X_target, fitted)
    )
    for count in np.geomspace(min(20, len(others)), len(others), 6).round().astype(int):
        batch = select_rows(pair.X_target, rng.choice(others, count, replace=False))
        yield {"set": data_set.name, "alarm": check(model, batch).drifted}


def alarms(options):
    records = all_records(
        "alarms", alarm_records, chosen(suite.CLASSIFICATION + suite.REGRESSION, options), options
    )
    print(
        f"\nAlarms: {records.alarm.sum()} of {len(records)} batches, on {set(records.set[records.alarm]) or 'no set'}."
    )


def stream(data_set, options, n_labels):
    """A source, and random batches from one target, a third of which is kept for scoring."""
    pair, rng = next(suite.pairs_of(data_set, options.data)), np.random.default_rng(0)
    kept, pool = np.split(np.arange(len(pair.y_target)), [len(pair.y_target) // 3])
    model, results = default_for(data_set).fit(pair.X_source, pair.y_source), []
    for turn in range(51):
        rows = rng.choice(pool, min(500, len(pool) // 2), replace=False)
        shown = np.where(np.arange(len(rows)) < n_labels, pair.y_target[rows], np.nan)
        model = model.update(select_rows(pair.X_target, rows), shown)
        if turn in (0, 5, 50):
            model, size = through_file(model)
            results.append((score(model, select_rows(pair.X_target, kept), pair.y_target[kept]), size))
    return data_set.name, n_labels, *itertools.chain(*zip(*results, strict=True))


def unchanging(options):
    sets = chosen(suite.CLASSIFICATION + suite.REGRESSION, options, "gas,shoppers,air_sensor_co")
    rows = (stream(each, options, n_labels) for each in sets for n_labels in (0, 10))
    print_table(
        "Fifty more updates",
        [
            "Set",
            "Labels a batch",
            "Score at first",
            "After 5",
            "After 50",
            "kB at first",
            "After 5",
            "After 50",
        ],
        rows,
    )


def chosen(sets, options, otherwise=None):
    names = options.sets or otherwise
    halves = {True: "tuned_on", False: "held_out"}
    return [
        each
        for each in sets
        if not names or {each.name, each.family, halves[each.tuned_on]} & set(names.split(","))
    ]


PARTS = {part.__name__: part for part in (without_source, numbers, in_order, alarms, unchanging)}


def main():
    arguments = suite.parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(PARTS))
    arguments.add_argument(
        "--sets", help="names of sets or families, tuned_on or held_out, separated by commas"
    )
    arguments.add_argument("--pairs", type=int, help="the most pairs of each set")
    options = arguments.parse_args()
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
