"""Fit the weights of novelty, and measure it on data sets left out of that fit.

    python -m benchmarks.novelty --data FOLDER

Prints the WEIGHTS line for src/domainbridge/digest/novelty.py. A target is "named" if the summary would report
a group of unfamiliar rows. Novelty needs no model, so none is fitted.
"""

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.fits import by_set
from benchmarks.harness import print_table
from benchmarks.suite import cached, parser, suite_pairs
from domainbridge import AutoAdapter
from domainbridge.assess.findings import least_group
from domainbridge.data.arguments import task_from_arguments
from domainbridge.data.task import TARGET
from domainbridge.digest.novelty import Weights, draw_samples
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import chain

MIXES = "unseen", "natural", "skewed", "none"
SIGNS = list(Weights._fields[1:])
#: The offset is set so that this share of the natural targets is named.
FALSE_ALARMS = 0.1


def signs_of_rows(data, mix):
    for name, pair in suite_pairs(data, mix, 1 if mix == "skewed" else None):
        task = AutoAdapter().read(
            task_from_arguments(pair.X_source, pair.y_source, pair.X_target, None, None)
        )
        samples = draw_samples(task, {})[TARGET]
        cells = samples.cells()
        rows = map_rows(chain(samples.spreads[1], cells.space.embed), task.target)
        unweighed = cells.weighed(Weights(0, 0, 0, 0))
        nearest, angles, _ = unweighed.locate(rows)
        found = {"set": name, "pair": pair.name, "angle": angles}
        found |= {"lack": cells.lack[nearest], "discord": cells.discord[nearest]}
        found["remote"] = logit(unweighed(rows)[:, 0].clip(max=1 - 1e-9))
        found["new"] = ~np.isin(pair.y_target, pair.y_source)
        yield from pd.DataFrame(found).to_dict("records")


def group_level(rows, sums):
    """For each pair, the sum that just enough of its rows reach to make a group."""
    ranks = sums.groupby(rows["pair"]).rank(method="first", ascending=False)
    sizes = sums.groupby(rows["pair"]).transform("size")
    return rows.assign(level=sums)[ranks == sizes.map({size: least_group(size) for size in sizes.unique()})]


def fit_weights(rows):
    some = rows.groupby(["mix", "set"]).sample(1000, replace=True, random_state=0)
    slopes = LogisticRegression().fit(some[SIGNS], some["new"]).coef_[0].round(1)
    natural = rows[rows["mix"] == "natural"]
    levels = group_level(natural, natural[SIGNS] @ slopes + natural["remote"])
    shares = 1 / levels.groupby("set")["set"].transform("size")
    level = np.quantile(levels["level"], 1 - FALSE_ALARMS, weights=shares, method="inverted_cdf")
    return Weights(-round(float(level), 2), *slopes.tolist())


def judged_left_out(rows):
    for name, own in rows.groupby("set", sort=False, observed=True):
        offset, *slopes = fit_weights(rows[rows["set"] != name])
        for (mix, _), pair in own.groupby(["mix", "pair"], sort=False):
            sums = offset + pair[SIGNS] @ slopes + pair["remote"]
            found = {"mix": mix, "set": name, "Named": (sums > 0).sum() >= least_group(len(pair))}
            found["Unfamiliar share"] = np.mean(sums > 0)
            yield found | ({"AUC": roc_auc_score(pair["new"], sums)} if mix == "unseen" else {})


def main():
    options = parser(__doc__).parse_args()
    tables = (
        cached(options.cache, f"novelty {mix}", signs_of_rows(options.data, mix)).assign(mix=mix)
        for mix in MIXES
    )
    rows = pd.concat(tables, ignore_index=True)
    rows["pair"] = pd.factorize(rows["pair"])[0]
    for mix, pairs in pd.DataFrame(judged_left_out(rows)).groupby("mix", sort=False):
        table = by_set(pairs.drop(columns="mix").dropna(axis=1))
        shown = table[(table["Named"] > 0) | (table.index == "mean") | (mix == "unseen")]
        print_table(f"Novelty, {mix}", ["Set", *table], shown.itertuples())
    print(f"\nWEIGHTS = {fit_weights(rows)}")


if __name__ == "__main__":
    main()
