"""The default's time on the accuracy suite, beside LightGBM alone: python -m benchmarks.natural --data FOLDER"""

import time
import warnings

import pandas as pd
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import suite
from benchmarks.harness import print_table
from domainbridge import AutoAdapter

#: LightGBM gets words, and tables wider than this, on so many principal axes.
_WIDEST, _AXES = 500, 100


def default(pair):
    return suite.fit_pair(AutoAdapter(), pair)[0].predict(pair.X_target)


def lightgbm(pair):
    source, target, steps = pair.X_source, pair.X_target, []
    if sparse.issparse(source):
        steps = [TfidfTransformer(), TruncatedSVD(_AXES, random_state=0)]
    elif source.shape[1] > _WIDEST:
        steps = [SimpleImputer(), StandardScaler(), PCA(min(_AXES, len(source)), random_state=0)]
    elif isinstance(source, pd.DataFrame):
        kinds = dict.fromkeys(source.select_dtypes(exclude=["number", "bool"]), "category")
        # LightGBM refuses some characters in the names of columns.
        source, target = (
            each.astype(kinds).set_axis(range(each.shape[1]), axis=1) for each in (source, target)
        )
    model = make_pipeline(*steps, LGBMClassifier(reg_lambda=1, verbose=-1))
    return model.fit(source, pair.y_source).predict(target)


def records(data):
    for each in suite.CLASSIFICATION:
        for pair in suite.pairs_of(each, data):
            record = {"family": each.family, "set": each.name}
            for side, predict in ("our", default), ("their", lightgbm):
                start = time.perf_counter()
                record[f"{side} %"] = 100 * (predict(pair) == pair.y_target).mean()
                record[f"{side} s"] = time.perf_counter() - start
            yield record


def line(name, pairs):
    """Seconds are summed over the pairs, and accuracy is the mean of the sets."""
    ours, theirs = pairs[["our s", "their s"]].sum().tolist()
    accuracies = pairs.groupby("set")[["our %", "their %"]].mean().mean().tolist()
    return name, len(pairs), ours, theirs, ours / theirs, *accuracies


def main():
    warnings.simplefilter("ignore")
    pairs = pd.DataFrame(records(suite.parser(__doc__).parse_args().data))
    print_table(
        "The suite's natural mix (fit and predict)",
        ["Sets", "Pairs", "Our s", "LightGBM s", "Ratio", "Our %", "LightGBM %"],
        (line(*group) for group in [*pairs.groupby("family", sort=False), ("all", pairs)]),
    )


if __name__ == "__main__":
    main()
