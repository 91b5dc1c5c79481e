"""The calling convention's corners, which are the same code for every method."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

from domainbridge import RLCSL, InputError, SourceOnly
from domainbridge.methods.catalogue import make_method
from tests.toys import blobs

TOY = blobs()
XS, YS, XT, YT = TOY.X_source, TOY.y_source, TOY.X_target, TOY.y_target
STACKED, IDS = np.vstack([XS, XT]), np.repeat([0, -2], [100, 80])


def with_cell(X, value):
    changed = X.copy()
    changed[4, 2] = value
    return changed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X_target": XT[:, :5]}, "X_target has 5 features, but RLCSL is expecting 6"),
        ({"y": np.ones(100)}, "only one class"),
        ({"X": XS[:0], "y": YS[:0]}, "X has no rows"),
        ({"X_target": XT[:0]}, "X_target has no rows"),
        ({"X_target": pd.DataFrame(XT[:0])}, "X_target has no rows"),
        ({"X_target": with_cell(XT, np.inf)}, "X_target, row 5, column 3: inf"),
        ({"X": sparse.csr_array(with_cell(XS, -np.inf))}, "X, row 5, column 3: -inf"),
        ({"X": with_cell(XS, 1e200)}, "too large"),
        ({"X": 0 * XS, "X_target": 0 * XT}, "every row is the same"),
        ({"y": YS[:99]}, "one label for each of 100 rows"),
        ({"y": YS + 0.5}, "AutoRegressor predicts a number"),
        ({"y": [*"ab" * 49, "a", np.nan]}, "source row 100 has no label"),
        ({"y_target": ["0", *[None] * 79]}, "mix text and numbers"),
        ({"X_target": None, "y_target": YT}, "without X_target"),
        ({"X_target": None, "sample_domain": np.full(100, -1)}, "no source rows"),
        ({"X_target": None, "sample_domain": np.full(100, "a")}, "whole numbers"),
        ({"X_target": None, "sample_domain": [1, -1]}, "one number for each of 100 rows"),
        (
            {"X": STACKED, "y": np.r_[YS, [-1] * 80], "X_target": None, "sample_domain": -IDS},
            "targets are negative",
        ),
        (
            {"X": STACKED, "y": np.r_[YS - 1, [-1] * 80], "X_target": None, "sample_domain": IDS},
            "also a source class",
        ),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        RLCSL().fit(**{"X": XS, "y": YS, "X_target": XT, **arguments})


@pytest.mark.parametrize(
    "labels",
    [np.r_[YS, [-1] * 80], np.r_[YS, [np.nan] * 80], np.r_[YS.astype(str), [-1] * 80], [*YS, *[None] * 80],
     pd.array([*YS, *[None] * 80], dtype="Int64"), pd.Series([*YS.astype(str), *[None] * 80], dtype="category")],
)  # fmt: skip
def test_every_mark_for_no_label(labels):
    model = RLCSL().fit(STACKED, labels, sample_domain=IDS)
    assert_array_equal(model.predict_proba(XT), RLCSL().fit(XS, YS, X_target=XT).predict_proba(XT))
    assert model.score(STACKED, labels, sample_domain=IDS) == 1


def test_a_refit_forgets_the_last_fit():
    model = RLCSL().fit(pd.DataFrame(XS, columns=list("abcdef")), YS)
    assert list(model.feature_names_in_) == list("abcdef")
    assert not hasattr(model.fit(XS, YS), "feature_names_in_")


def test_an_untidy_sparse_matrix_is_read_right_and_left_alone():
    tidy = sparse.csr_matrix(XS)
    halves = sparse.csr_matrix((np.repeat(tidy.data, 2) / 2, np.repeat(tidy.indices, 2), 2 * tidy.indptr))
    assert_allclose(RLCSL().fit(halves, YS).W_, RLCSL().fit(XS, YS).W_, atol=1e-9)
    assert halves.nnz == 2 * tidy.nnz


def test_fit_transform_keeps_each_row_in_its_domain():
    model = RLCSL()
    assert_array_equal(model.fit_transform(XS, YS, X_target=XT), model.transform(XS, sample_domain=1))
    both = model.fit_transform(STACKED, np.r_[YS, [-1] * 80], sample_domain=IDS)
    assert_array_equal(both[100:], model.transform(XT))
    assert list(model.set_output(transform="pandas").transform(XT)) == ["rlcsl0", "rlcsl1", "rlcsl2"]


def test_source_only_learns_nothing_from_target_rows():
    expected = SourceOnly().fit(XS, YS).predict_proba(XT)
    assert_array_equal(SourceOnly().fit(XS, YS, X_target=50 * XT + 9).predict_proba(XT), expected)


def test_per_domain_scaling_undoes_a_change_of_units():
    shifted = XT * [1, 2, 1, 0.5, 1, 3] + 20
    assert RLCSL().fit(XS, YS, X_target=shifted).score(shifted, YT) == 1
    assert SourceOnly().fit(XS, YS).score(shifted, YT) < 0.7


@pytest.mark.parametrize(
    ("classifier", "peer"),
    [
        ("nearest", KNeighborsClassifier(1)),
        ("cosine", KNeighborsClassifier(1, metric="cosine")),
        ("ridge", RidgeClassifier(blobs(separation=2).X_source.var(axis=0).sum())),
        (RidgeClassifier(), RidgeClassifier()),
    ],
)
def test_final_classifiers_agree_with_scikit_learn(classifier, peer):
    hard = blobs(separation=2)
    model = SourceOnly(classifier=classifier, preprocess=None).fit(hard.X_source, hard.y_source)
    assert_array_equal(
        model.predict(hard.X_target), peer.fit(hard.X_source, hard.y_source).predict(hard.X_target)
    )


@pytest.mark.parametrize("classifier", ["nearest", "cosine", "ridge", "logistic", "svm"])
def test_confidence_matches_accuracy_when_nothing_shifts(classifier):
    same = blobs(rows=1500, width=10, separation=1.5, shift=0)
    model = SourceOnly(classifier=classifier).fit(same.X_source, same.y_source)
    confidence = model.predict_proba(same.X_target).max(axis=1).mean()
    assert abs(confidence - model.score(same.X_target, same.y_target)) < 0.07


def test_methods_by_name():
    assert make_method("Source_Only", classifier="ridge").classifier == "ridge"
    with pytest.raises(InputError, match="did you mean 'rlcsl'"):
        make_method("rlscl")
    with pytest.raises(InputError, match="did you mean 'ridge'"):
        make_method("rlcsl", rigde=1)
