"""Twenty suggested labels against twenty random ones, for the default method.

    python -m benchmarks.suggest --data FOLDER

"All rows" is the accuracy of the predictions file, in which labelled rows come back as given. "The rest"
leaves those rows out. Targets of under 40 rows are skipped.
"""

import numpy as np

from benchmarks.fits import by_set, fitted_pairs
from benchmarks.harness import print_table
from benchmarks.suite import cached, parser
from domainbridge import AutoAdapter, suggest

ROWS = 20


def accuracies(pair, data, shown):
    """On all rows, and on the rest."""
    is_shown = np.isin(np.arange(len(pair.y_target)), shown)
    model = AutoAdapter().fit(**data, y_target=np.where(is_shown, pair.y_target, np.nan))
    right = model.predict(pair.X_target) == pair.y_target
    return 100 * np.array([np.mean(right | is_shown), np.mean(right[~is_shown])])


def observations(options, way):
    rng = np.random.default_rng(0)
    for name, pair, model, data in fitted_pairs(options, options.mix, most=options.pairs):
        if (count := len(pair.y_target)) < 2 * ROWS:
            continue
        if way == "Random":
            found, draws = {}, [rng.choice(count, ROWS, replace=False) for _ in range(options.draws)]
        else:
            found = {"No labels": 100 * model.score(pair.X_target, pair.y_target)}
            draws = [suggest(model, **data, rows=ROWS)]
        every, rest = np.mean([accuracies(pair, data, shown) for shown in draws], axis=0)
        yield {"set": name, **found, f"{way}, all rows": every, f"{way}, the rest": rest}


def main():
    options = parser(__doc__)
    options.add_argument("--mix", choices=["natural", "skewed", "unseen"], default="natural")
    options.add_argument("--pairs", type=int, help="at most this many of each set")
    options.add_argument("--draws", type=int, default=2, help="of random labels")
    options = options.parse_args()
    ours, theirs = (
        by_set(cached(options.cache, f"{way} labels {options.mix}", observations(options, way)))
        for way in ("Suggested", "Random")
    )
    table = ours.join(theirs).iloc[:, [0, 3, 1, 4, 2]]
    print_table(f"Accuracy (%), {options.mix}", ["Set", *table], table.map("{:.2f}".format).itertuples())


if __name__ == "__main__":
    main()
