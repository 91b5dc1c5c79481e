"""Twenty suggested labels against twenty random ones, for the default method.

    python -m benchmarks.suggest

"All rows" is the accuracy of the predictions file, in which labelled rows come back as given. "The rest"
leaves those rows out. Random labels are the mean of three draws, and the last row is the mean of the sets.
"""

import numpy as np

from benchmarks.harness import print_table
from benchmarks.suite import cached, parser, suite_pairs
from domainbridge import AutoAdapter, suggest

ROWS = 20
DRAWS = 3


def pairs(data, mix):
    """Thinning leaves a few targets too small to score on."""
    return ((name, pair) for name, pair in suite_pairs(data, mix) if len(pair.y_target) >= 2 * ROWS)


def accuracies(pair, shown):
    """On all rows, and on the rest."""
    is_shown = np.isin(np.arange(len(pair.y_target)), shown)
    labels = np.where(is_shown, pair.y_target, np.nan)
    model = AutoAdapter().fit(pair.X_source, pair.y_source, X_target=pair.X_target, y_target=labels)
    right = model.predict(pair.X_target) == pair.y_target
    return 100 * np.array([np.mean(right | is_shown), np.mean(right[~is_shown])])


def at_random(pairs):
    rng = np.random.default_rng(0)
    for name, pair in pairs:
        draws = [rng.choice(len(pair.y_target), ROWS, replace=False) for _ in range(DRAWS)]
        every, rest = np.mean([accuracies(pair, shown) for shown in draws], axis=0)
        yield {"set": name, "Random, all rows": every, "Random, the rest": rest}


def suggested(pairs):
    for name, pair in pairs:
        model = pair.fit(AutoAdapter())
        shown = suggest(model, pair.X_source, pair.y_source, X_target=pair.X_target, rows=ROWS)
        every, rest = accuracies(pair, shown)
        none = pair.accuracy(model.predict(pair.X_target))
        yield {"set": name, "No labels": none, "Suggested, all rows": every, "Suggested, the rest": rest}


def main():
    options = parser(__doc__)
    options.add_argument("--mix", choices=["natural", "skewed"], help="default: both")
    options = options.parse_args()
    for mix in [options.mix] if options.mix else ["natural", "skewed"]:
        ours, theirs = (
            cached(options.cache, f"{way.__name__} {mix}", way(pairs(options.data, mix)))
            .groupby("set", sort=False)
            .mean()
            for way in (suggested, at_random)
        )
        table = ours.join(theirs).iloc[:, [0, 3, 1, 4, 2]]
        table.loc["mean"] = table.mean()
        print_table(
            f"Accuracy (%), {mix} class shares", ["Set", *table], table.map("{:.2f}".format).itertuples()
        )


if __name__ == "__main__":
    main()
