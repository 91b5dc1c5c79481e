"""Every method that skada also has, side by side: a fit and a prediction of the target."""

import time
import warnings
from functools import partial
from itertools import product

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import domainbridge as db
from benchmarks.harness import best_time, dense_pair, measure, print_table


def cases(skada):
    """Name, rows a domain, our estimator and skada's. Both sides end in the same kind of classifier."""

    def weighted():
        return LogisticRegression(max_iter=300).set_fit_request(sample_weight=True)

    kernel = {"n_components": 32, "kernel": "rbf"}
    ours = {**kernel, "gamma": 1 / 256, "classifier": "ridge"}
    # Their components are tiny, which a fixed penalty would swamp.
    light_ridge = partial(RidgeClassifier, 1e-6)
    transport = partial(db.OptimalTransport, classifier="ridge")
    # Their costs are not scaled. This is our entropy of 0.2, times the median cost here.
    smooth = {"reg_e": 174}
    return [
        ("TCA", 2000, db.TCA(**ours), lambda: skada.TransferComponentAnalysis(light_ridge(), **kernel)),
        ("TJM", 2000, db.TJM(**ours), lambda: skada.TransferJointMatching(light_ridge(), **kernel)),
        (
            "Optimal transport, beside the exact plan",
            4000,
            transport(),
            lambda: skada.OTMapping(RidgeClassifier(), max_iter=10**7),
        ),
        (
            "Optimal transport, beside the entropic plan",
            4000,
            transport(),
            lambda: skada.EntropicOTMapping(RidgeClassifier(), **smooth),
        ),
        (
            "Optimal transport, class-sparse",
            2000,
            transport(class_sparsity=0.1),
            lambda: skada.ClassRegularizerOTMapping(RidgeClassifier(), **smooth),
        ),
        (
            "KMM",
            4000,
            db.ImportanceWeighting(weighting="kmm", classifier="logistic"),
            lambda: skada.KMMReweight(weighted()),
        ),
        *(
            (
                "Classifier weights",
                rows,
                db.ImportanceWeighting(classifier="logistic"),
                lambda: skada.DiscriminatorReweight(weighted()),
            )
            for rows in (2000, 16_000)
        ),
        (
            "TSL",
            500,
            db.TSL(32, classifier="ridge", preprocess=None),
            lambda: skada.TransferSubspaceLearning(RidgeClassifier(), n_components=32, base_method="pca"),
        ),
    ]


def fit_skada(model, pair, X):
    """`X` is the pair's stacked rows."""
    rows = len(pair.y_source)
    return model.fit(X, np.r_[pair.y_source, np.full(rows, -1)], sample_domain=np.repeat([1, -1], rows))


def side_by_side(name, rows, ours, make_theirs):
    pair = dense_pair(rows, seed=1)
    X = np.vstack([pair.X_source, pair.X_target])
    fast = pair.run(lambda: ours)
    slow = measure(lambda: pair.accuracy(fit_skada(make_theirs(), pair, X).predict(pair.X_target)))
    times = fast.seconds, slow.seconds, slow.seconds / fast.seconds
    return name, rows, *times, fast.result, slow.result, fast.megabytes, slow.megabytes


def covariance_fits(skada):
    """These take a few products, so scaling the rows and the choice of ridge code both show."""
    pair = dense_pair(16_000, seed=1)
    X = np.vstack([pair.X_source, pair.X_target])

    def timed(fit):
        time.sleep(0.3)  # until the threads of the other side's BLAS stop spinning
        return 1000 * best_time(fit, most=15), pair.accuracy(fit().predict(pair.X_target))

    gram = 1000 * best_time(lambda: X.T @ X, most=15)
    for name, size in (("CORAL", {}), ("SubspaceAlignment", {"n_components": 32})):
        slow, theirs = timed(partial(fit_skada, getattr(skada, name)(RidgeClassifier(), **size), pair, X))
        for preprocess, classifier in product(("auto", None), ("ridge", RidgeClassifier())):
            fast, ours = timed(
                partial(pair.fit, getattr(db, name)(classifier=classifier, preprocess=preprocess, **size))
            )
            yield (
                name,
                f"`{preprocess!r}`",
                f"`{classifier!r}`",
                fast,
                slow,
                slow / fast,
                fast / gram,
                ours,
                theirs,
            )


def main():
    # Importing skada turns metadata routing on; the context turns it off again afterwards.
    with sklearn.config_context(enable_metadata_routing=True), warnings.catch_warnings(action="ignore"):
        import skada

        print_table(
            f"Against skada {skada.__version__} (256 columns, float32; fit and predict)",
            [
                "Method",
                "Rows a domain",
                "Our s",
                "skada s",
                "Ratio",
                "Our %",
                "skada %",
                "Our MB",
                "skada MB",
            ],
            (side_by_side(*case) for case in cases(skada)),
        )
        header = "Method|`preprocess`|Our `classifier`|Our ms|skada ms|Ratio|Times `X.T @ X`|Our %|skada %"
        print_table(
            "Fits at 16,000 rows a domain; skada ends in `RidgeClassifier()`",
            header.split("|"),
            covariance_fits(skada),
        )


if __name__ == "__main__":
    main()
