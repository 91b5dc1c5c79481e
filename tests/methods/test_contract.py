"""What every method in the catalogue promises."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import domainbridge
from domainbridge import InputError
from domainbridge.methods.catalogue import CATALOGUE
from tests.toys import Problem, blobs, word_counts

TOY = blobs()
#: Class name -> {scikit-learn check that it cannot meet: why}.
_WEIGHTS_AS_REPEATS = {
    f"check_sample_weight_equivalence_on_{storage}_data": "only the weights' ratios count, and not in the scaling"
    for storage in ("dense", "sparse")
}
UNMET_CHECKS = {"SourceOnly": _WEIGHTS_AS_REPEATS, "AutoAdapter": _WEIGHTS_AS_REPEATS}


@pytest.fixture(scope="module", params=CATALOGUE, ids=lambda entry: entry.name)
def entry(request):
    return request.param


def shown_labels(entry, problem):
    return problem.few_labels() if entry.needs_target_labels else None


def fit(entry, problem, **parameters):
    model = entry.load()(**parameters)
    return model.fit(
        problem.X_source, problem.y_source, X_target=problem.X_target, y_target=shown_labels(entry, problem)
    )


def stacked(problem, shown):
    shown = np.full(len(problem.y_target), None) if shown is None else shown
    ids = np.repeat([1, -1], [len(problem.y_source), len(shown)])
    return np.vstack([problem.X_source, problem.X_target]), np.r_[problem.y_source.astype(object), shown], ids


def with_tables(problem, change):
    return Problem(change(problem.X_source), problem.y_source, change(problem.X_target), problem.y_target)


@pytest.fixture(scope="module")
def fitted(entry):
    return fit(entry, TOY)


def assert_sound(model, X):
    probabilities = model.predict_proba(X)
    assert probabilities.shape == (X.shape[0], len(model.classes_))
    assert probabilities.dtype.kind == "f"
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(entry):
    check_estimator(entry.load()(), expected_failed_checks=UNMET_CHECKS.get(entry.class_name))


def test_solves_the_toy(entry, fitted):
    assert type(fitted) is getattr(domainbridge, entry.class_name)
    assert fitted.score(TOY.X_target, TOY.y_target) >= 0.9
    assert fitted.score(TOY.X_source, TOY.y_source, sample_domain=1) >= 0.9
    assert_sound(fitted, TOY.X_target)


@pytest.mark.parametrize(
    "names",
    [np.array([-1, 3, 70]), np.array(["ant", "bee", "cat"]), np.array([0, 7, 255], np.uint8)],
    ids=["minus one", "strings", "uint8"],
)
def test_labels_come_back_as_given(entry, fitted, names):
    renamed = Problem(TOY.X_source, names[TOY.y_source], TOY.X_target, names[TOY.y_target])
    predicted = fit(entry, renamed).predict(TOY.X_target)
    assert predicted.dtype == names.dtype
    assert_array_equal(predicted, names[fitted.predict(TOY.X_target)])


def test_categorical_and_column_labels(entry, fitted):
    expected = fitted.predict(TOY.X_target)
    categorical = Problem(TOY.X_source, pd.Series(TOY.y_source, dtype="category"), TOY.X_target, TOY.y_target)
    assert_array_equal(fit(entry, categorical).predict(TOY.X_target), expected)
    with pytest.warns(DataConversionWarning):
        model = fit(entry, Problem(TOY.X_source, TOY.y_source[:, None], TOY.X_target, TOY.y_target))
    assert_array_equal(model.predict(TOY.X_target), expected)


def test_absent_class_and_class_of_one_row(entry):
    labels, kept = np.r_[3, TOY.y_source[1:]], TOY.y_target != 0
    model = fit(entry, Problem(TOY.X_source, labels, TOY.X_target[kept], TOY.y_target[kept]))
    assert_array_equal(model.classes_, [0, 1, 2, 3])
    assert_sound(model, TOY.X_target)


def test_one_target_row(entry):
    model = entry.load()(target_labels="train")
    shown = TOY.y_target[:1] if entry.needs_target_labels else None
    assert_sound(
        model.fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target[:1], y_target=shown), TOY.X_target
    )


def test_stacked_rows_in_any_order(entry, fitted):
    X, y, ids = stacked(TOY, shown_labels(entry, TOY))
    model = entry.load()().fit(X, y, sample_domain=ids)
    assert_array_equal(model.predict_proba(TOY.X_target), fitted.predict_proba(TOY.X_target))
    for order in (np.arange(len(y))[::-1], np.random.default_rng(0).permutation(len(y))):
        model = entry.load()().fit(X[order], y[order], sample_domain=ids[order])
        together = model.predict(X[order], sample_domain=ids[order])[np.argsort(order)]
        assert np.mean(together[ids < 0] == fitted.predict(TOY.X_target)) >= 0.95
        assert_array_equal(together[ids < 0], model.predict(TOY.X_target))


def test_several_sources_and_targets(entry):
    X, y, ids = stacked(TOY, shown_labels(entry, TOY))
    ids = ids * (1 + np.arange(len(ids)) % 2)
    model = entry.load()().fit(X, y, sample_domain=ids)
    assert model.score(TOY.X_target, TOY.y_target, sample_domain=ids[ids < 0]) >= 0.85
    with pytest.raises(InputError, match="several targets"):
        model.predict(TOY.X_target)
    with pytest.raises(InputError, match="domain -3 is unknown"):
        model.predict(TOY.X_target, sample_domain=-3)


def test_a_row_does_not_depend_on_its_batch(fitted):
    new = TOY.X_target[:12] + np.random.default_rng(1).normal(size=(12, 6))
    alone = np.vstack([fitted.predict_proba(row[None]) for row in new])
    assert_allclose(alone, fitted.predict_proba(new), atol=1e-6)


def test_few_wide_repeated_rows_and_a_constant_column(entry):
    problem = blobs(rows=15, width=200)
    for table in (problem.X_source, problem.X_target):
        table[1], table[:, 0] = table[0], 4.2
    assert_sound(fit(entry, problem), problem.X_target)


def test_missing_values(entry):
    rng = np.random.default_rng(0)
    holed = with_tables(blobs(width=12), lambda X: np.where(rng.random(X.shape) < 0.03, np.nan, X))
    holed.X_target[:, 0] = np.nan
    assert fit(entry, holed).score(holed.X_target, holed.y_target) >= 0.85


@pytest.mark.parametrize(
    "problem", [with_tables(TOY, sparse.csr_matrix), word_counts()], ids=["narrow", "words"]
)
def test_storage_does_not_matter(entry, problem):
    dense = with_tables(problem, lambda X: X.toarray())
    model, dense_model = fit(entry, problem), fit(entry, dense)
    expected = model.predict_proba(problem.X_target)
    assert model.score(problem.X_target, problem.y_target) >= 0.9
    assert_allclose(dense_model.predict_proba(dense.X_target), expected, atol=1e-5)
    assert_allclose(model.predict_proba(dense.X_target), expected, atol=1e-5)


def test_wide_empty_input_is_never_made_dense(entry):
    problem = word_counts()
    for table in (problem.X_source, problem.X_target):
        table.resize(90, 500_000)
    fit(entry, TOY)  # imports and compilation are not the fit's memory
    tracemalloc.start()
    fit(entry, problem).predict(problem.X_target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 90 * 500_000 * 8 / 2


@pytest.mark.parametrize("width", [6, 60])
def test_scale_and_precision_do_not_matter(entry, width):
    problem = blobs(width=width)
    expected = fit(entry, problem).predict(problem.X_target)
    for change in (lambda X: 1000 * X, lambda X: 1e-6 * X, lambda X: X.astype(np.float32)):
        changed = with_tables(problem, change)
        assert np.mean(fit(entry, changed).predict(changed.X_target) == expected) >= 0.97


def test_frames_are_matched_by_name(entry, fitted):
    frames = with_tables(TOY, lambda X: pd.DataFrame(X, columns=list("abcdef")))
    frames.X_target = frames.X_target[list("fedcba")]
    reordered = frames.X_target[list("cafbed")]
    assert_allclose(
        fit(entry, frames).predict_proba(reordered), fitted.predict_proba(TOY.X_target), atol=1e-5
    )


@pytest.mark.parametrize("preprocess", ["auto", None])
def test_read_only_input(entry, preprocess):
    X, y, ids = stacked(TOY, shown_labels(entry, TOY))
    for array in (X, y, ids):
        array.setflags(write=False)
    assert_sound(entry.load()(preprocess=preprocess).fit(X, y, sample_domain=ids), X)


def test_target_labels_are_used_after_clone(entry):
    # The target has a class of its own, which only its labels can teach.
    problem = blobs(classes=4, shift=0.3)
    seen = problem.y_source != 3
    model = clone(entry.load()()).fit(
        problem.X_source[seen],
        problem.y_source[seen],
        X_target=problem.X_target,
        y_target=problem.few_labels(8),
    )
    assert np.mean(model.predict(problem.X_target[problem.y_target == 3]) == 3) >= 0.7


def test_hidden_labels_stay_hidden(entry, fitted):
    model = entry.load()()
    with pytest.raises(InputError, match="every target row has a label"):
        model.fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target, y_target=TOY.y_target)
    with pytest.raises(InputError, match="not both"):
        model.fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target, sample_domain=np.ones(100))
    if not entry.needs_target_labels:
        model.set_params(target_labels="ignore")
        model.fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target, y_target=TOY.y_target[::-1])
        assert_array_equal(model.predict_proba(TOY.X_target), fitted.predict_proba(TOY.X_target))


def test_every_parameter_is_checked(entry):
    for name in entry.load()().get_params():
        with pytest.raises(InputError, match=name):
            fit(entry, TOY, **{name: "nonsense"})


def taking(parameter):
    """Run a test for the methods that have this parameter."""
    entries = [entry for entry in CATALOGUE if parameter in entry.load()().get_params()]
    assert entries
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.name)


@taking("classifier")
def test_own_classifier(entry):
    tree = DecisionTreeClassifier(random_state=0)
    model = fit(entry, TOY, classifier=tree)
    assert model.score(TOY.X_source, TOY.y_source, sample_domain=1) >= 0.9
    assert not hasattr(tree, "tree_")


@taking("max_iter")
def test_iterative_solvers_give_an_account(entry):
    model = fit(entry, blobs(width=40, separation=3))
    assert 1 < model.n_iter_ <= model.max_iter
    assert len(model.history_) == model.n_iter_
    assert model.stop_reason_


def test_saved_models_predict_the_same_in_a_new_process(tmp_path):
    words, expected = word_counts(), {}
    np.save(tmp_path / "toy.npy", TOY.X_target)
    np.save(tmp_path / "words.npy", words.X_target.toarray())
    for entry in CATALOGUE:
        for name, problem in {"toy": TOY, "words": words}.items():
            model = fit(entry, problem)
            domainbridge.save(model, tmp_path / f"{entry.name}.{name}.model")
            expected[f"{entry.name}.{name}"] = model.predict_proba(np.load(tmp_path / f"{name}.npy")).tolist()
    # Types register on import, so each model must load with nothing else imported before it.
    script = """
import json, os, pathlib, numpy, domainbridge.store.model_file
for path in pathlib.Path().glob("*.model"):
    if hasattr(os, "fork") and os.fork():
        os.wait()
        continue
    rows = numpy.load(path.stem.split(".")[1] + ".npy")
    path.with_suffix(".json").write_text(json.dumps(domainbridge.load(path).predict_proba(rows).tolist()))
    if hasattr(os, "fork"):
        os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.json")} == expected


def test_twenty_thousand_rows_a_domain_fit_in_little_memory(entry):
    problem = with_tables(blobs(rows=25_000, width=8), lambda X: X.astype(np.float32))
    tracemalloc.start()
    accuracy = fit(entry, problem).score(problem.X_target, problem.y_target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy >= 0.9
    assert peak < 2**30  # one rows-by-rows matrix would take twice that
