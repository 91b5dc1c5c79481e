"""Many rows, classes and words, and a GPU if there is one: python -m benchmarks.large [PART...]

The parts are rows, classes, crodomsc, words and gpu.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

from benchmarks.harness import best_time, dense_pair, in_own_process, print_table, text_pair, timed
from domainbridge import AutoAdapter, CroDomSc, SourceOnly

_HEADER = ("s", "Yardstick s", "Ratio", "%", "Unadapted ridge %", "Peak MB, with the input")


def gram_products(pair):
    return best_time(lambda: [X.T @ X for X in (pair.X_source, pair.X_target)])


def truncated_svd(pair):
    both = sparse.vstack([pair.X_source, pair.X_target])
    return timed(lambda: TruncatedSVD(256, random_state=0).fit_transform(both))[0]


def _fit_and_predict(method, make_pair):
    dense_pair(300).score(method())  # imports and compilation
    return timed(partial(make_pair().score, method()))


def beside(method, make_pair, yardstick):
    (seconds, accuracy), peak = in_own_process(partial(_fit_and_predict, method, make_pair))
    unit = yardstick(pair := make_pair())
    return seconds, unit, seconds / unit, accuracy, pair.score(SourceOnly(classifier="ridge")), peak


def million():
    return dense_pair(1_000_000, seed=3)


def rows():
    title = "AutoAdapter on 1,000,000 x 256 a domain, beside `X.T @ X` of both"
    print_table(title, _HEADER, [beside(AutoAdapter, million, gram_products)])


def classes():
    def line(count):
        return count, *beside(AutoAdapter, partial(dense_pair, 20_000, 64, count), ridge)

    def ridge(pair):
        return best_time(partial(pair.score, SourceOnly(classifier="ridge")))

    title = "AutoAdapter on 20,000 x 64 a domain, beside unadapted ridge regression"
    print_table(title, ("Classes", *_HEADER), map(line, (250, 500, 1000)))


def crodomsc():
    title = "CroDomSc on 100,000 x 256 a domain, beside `X.T @ X` of both"
    print_table(title, _HEADER, [beside(CroDomSc, partial(dense_pair, 100_000, seed=2), gram_products)])


def words():
    title = "AutoAdapter on 100,000 x 200,000 word counts a domain, beside TruncatedSVD(256)"
    print_table(title, _HEADER, [beside(AutoAdapter, partial(text_pair, 100_000, seed=3), truncated_svd)])


def gpu():
    if not (find_spec("torch") and (torch := import_module("torch")).cuda.is_available()):
        print("\nThe GPU benchmark is skipped: it needs PyTorch and a CUDA GPU.")
        return
    pair = million()

    def run():
        source, target = (torch.asarray(X, device="cuda") for X in (pair.X_source, pair.X_target))
        return AutoAdapter().fit(source, pair.y_source, X_target=target).predict(target)

    # This also warms the device up.
    agreement = 100 * float(np.mean(run() == pair.fit(AutoAdapter()).predict(pair.X_target)))
    print_table(
        "AutoAdapter on a GPU (1,000,000 x 256 a domain)",
        ["GPU", "s, with the copy", "Agreement with the CPU, %"],
        [(torch.cuda.get_device_name(), best_time(run), agreement)],
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rows, classes, crodomsc, words, gpu)}
    for name in sys.argv[1:] or parts:
        parts[name]()
