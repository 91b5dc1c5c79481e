"""What every regressor in the catalogue promises."""

import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import domainbridge
from domainbridge import InputError
from domainbridge.methods.catalogue import REGRESSORS
from tests.quantities import plane, rated_texts, spectra

TOY = plane(seed=1)
_REPEATS = "a weight of two is not two rows to leave-one-out errors"
UNMET_CHECKS = {f"check_sample_weight_equivalence_on_{kind}_data": _REPEATS for kind in ("dense", "sparse")}


@pytest.fixture(scope="module", params=REGRESSORS, ids=lambda entry: entry.name)
def entry(request):
    return request.param


def n_shown(entry):
    return 12 if entry.needs_target_labels else 0


def fit(entry, problem, **parameters):
    return problem.fit(entry.load()(**parameters), n_shown(entry))


def with_tables(problem, change):
    return replace(problem, X_source=change(problem.X_source), X_target=change(problem.X_target))


def stacked(entry, problem):
    ids = np.repeat([1, -1], [len(problem.y_source), len(problem.y_target)])
    labels = np.r_[problem.y_source, problem.shown(n_shown(entry))]
    return np.vstack([problem.X_source, problem.X_target]), labels, ids


@pytest.fixture(scope="module")
def fitted(entry):
    return fit(entry, TOY)


def assert_sound(model, X):
    predictions, (low, high) = model.predict(X), model.predict_interval(X).T
    assert predictions.shape == (X.shape[0],)
    assert np.isfinite([low, high]).all()
    assert (low <= predictions).all()
    assert (predictions <= high).all()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(entry):
    check_estimator(entry.load()(), expected_failed_checks=UNMET_CHECKS)


def test_solves_the_toy(entry, fitted):
    assert type(fitted) is getattr(domainbridge, entry.class_name)
    assert fitted.score(TOY.X_target, TOY.y_target) >= 0.9
    assert fitted.score(TOY.X_source, TOY.y_source, sample_domain=1) >= 0.9
    assert_sound(fitted, TOY.X_target)


def test_intervals_hold_what_they_promise_without_a_shift(entry):
    problem = plane(rows=1500, noise=0.5)
    model = problem.fit(entry.load()(), 150 if entry.needs_target_labels else 0)
    for coverage in (0.8, 0.9, 0.98):
        low, high = model.predict_interval(problem.X_target, coverage).T
        assert np.mean((low <= problem.y_target) & (problem.y_target <= high)) == pytest.approx(
            coverage, abs=0.07
        )
    with pytest.raises(InputError, match="coverage must be a number between 0 and 1"):
        model.predict_interval(problem.X_target, 90)


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (1e6, 0), (1, 1e9), (-1, 9)])
def test_the_labels_unit_does_not_matter(entry, fitted, gain, offset):
    changed = replace(TOY, y_source=gain * TOY.y_source + offset, y_target=gain * TOY.y_target + offset)
    predicted = (fit(entry, changed).predict(TOY.X_target) - offset) / gain
    assert_allclose(predicted, fitted.predict(TOY.X_target), atol=0.02)


def test_labels_that_are_no_numbers_are_named(entry):
    for wrong in ("high", np.inf):
        labels = TOY.y_source.astype(object)
        labels[4] = wrong
        with pytest.raises(InputError, match=f"row 5 is {wrong!r}"):
            fit(entry, replace(TOY, y_source=labels))


def test_one_wild_label_does_not_spoil_the_fit(entry, fitted):
    spoiled = replace(TOY, y_source=np.r_[-999, TOY.y_source[1:]], y_target=np.r_[1e4, TOY.y_target[1:]])
    assert TOY.error(spoiled.fit(entry.load()(), 12)) < TOY.error(fitted) + 0.1


def test_constant_labels_and_one_target_row(entry):
    model = entry.load()(target_labels="train")
    model.fit(TOY.X_source, np.full(100, 3.0), X_target=TOY.X_target[:1], y_target=[3.0])
    assert_allclose(model.predict(TOY.X_target), 3.0, atol=1e-6)
    assert_sound(model, TOY.X_target)


def test_stacked_rows_and_several_domains(entry, fitted):
    X, y, ids = stacked(entry, TOY)
    model = entry.load()().fit(X, y, sample_domain=ids)
    assert_array_equal(model.predict(TOY.X_target), fitted.predict(TOY.X_target))
    ids = ids * (1 + np.arange(len(ids)) % 2)
    model = entry.load()().fit(X, y, sample_domain=ids)
    assert model.score(TOY.X_target, TOY.y_target, sample_domain=ids[ids < 0]) >= 0.85
    with pytest.raises(InputError, match="several targets"):
        model.predict(TOY.X_target)


def test_a_row_does_not_depend_on_its_batch(fitted):
    alone = np.concatenate([fitted.predict(row[None]) for row in TOY.X_target[:8]])
    assert_allclose(alone, fitted.predict(TOY.X_target[:8]))


def test_few_wide_repeated_rows_and_a_constant_column(entry):
    problem = plane(rows=15, width=200)
    for table in (problem.X_source, problem.X_target):
        table[1], table[:, 0] = table[0], 4.2
    assert_sound(fit(entry, problem, target_labels="train"), problem.X_target)


def test_missing_values(entry):
    rng = np.random.default_rng(0)
    holed = with_tables(plane(width=12), lambda X: np.where(rng.random(X.shape) < 0.02, np.nan, X))
    holed.X_target[:, -1] = np.nan
    assert holed.error(fit(entry, holed)) < 0.45


@pytest.mark.parametrize(
    "problem", [with_tables(TOY, sparse.csr_matrix), rated_texts()], ids=["narrow", "words"]
)
def test_storage_does_not_matter(entry, problem):
    model, dense = fit(entry, problem), with_tables(problem, lambda X: X.toarray())
    assert problem.error(model) < 0.6
    assert_allclose(fit(entry, dense).predict(dense.X_target), model.predict(problem.X_target), atol=1e-4)


def test_scale_and_precision_do_not_matter(entry, fitted):
    for change in (lambda X: 1000 * X, lambda X: 1e-6 * X, lambda X: X.astype(np.float32)):
        changed = with_tables(TOY, change)
        assert_allclose(
            fit(entry, changed).predict(changed.X_target), fitted.predict(TOY.X_target), atol=0.02
        )


def test_frames_are_matched_by_name(entry, fitted):
    frames = with_tables(TOY, lambda X: pd.DataFrame(X, columns=list("abcdef")))
    frames.X_target = frames.X_target[list("fedcba")]
    predicted = fit(entry, frames).predict(frames.X_target[list("cafbed")])
    assert_allclose(predicted, fitted.predict(TOY.X_target), atol=1e-4)


@pytest.mark.parametrize("preprocess", ["auto", None])
def test_read_only_input(entry, preprocess):
    X, y, ids = stacked(entry, TOY)
    for array in (X, y, ids):
        array.setflags(write=False)
    assert_sound(entry.load()(preprocess=preprocess).fit(X, y, sample_domain=ids), X)


def test_target_labels_are_used_after_clone_unless_hidden(entry):
    raised = replace(TOY, y_target=TOY.y_target + 2)
    assert raised.error(raised.fit(clone(entry.load()()), 30)) < 1.3
    with pytest.raises(InputError, match="every target row has a label"):
        raised.fit(entry.load()(), 80)
    if not entry.needs_target_labels:
        hidden = raised.fit(entry.load()(target_labels="ignore"), 80)
        assert_array_equal(hidden.predict(TOY.X_target), fit(entry, TOY).predict(TOY.X_target))


def test_every_parameter_is_checked(entry):
    for name in entry.load()().get_params(deep=False):
        with pytest.raises(InputError, match=name):
            fit(entry, TOY, **{name: "nonsense"})


@pytest.mark.parametrize("library", ["array_api_strict", "torch", "dask.array"])
def test_other_array_libraries_give_the_same_numbers(entry, library):
    module = pytest.importorskip(library)
    convert = (lambda X: module.from_array(X, chunks=(30, -1))) if library == "dask.array" else module.asarray
    for problem in (TOY, spectra(width=40)):
        moved, expected = with_tables(problem, convert), problem.fit(entry.load()(), 12)
        model = moved.fit(entry.load()(), 12)
        assert_allclose(
            model.predict_interval(moved.X_target), expected.predict_interval(problem.X_target), 1e-4
        )


def test_saved_models_predict_the_same_in_a_new_process(tmp_path):
    words, expected = rated_texts(rows=60), {}
    for name, problem in {
        "toy": TOY,
        "curves": spectra(),
        "words": with_tables(words, sparse.csr_matrix.toarray),
    }.items():
        np.save(tmp_path / f"{name}.npy", problem.X_target)
        for entry in REGRESSORS:
            model = problem.fit(entry.load()(), 12)
            domainbridge.save(model, tmp_path / f"{entry.name}.{name}.model")
            expected[f"{entry.name}.{name}"] = model.predict_interval(problem.X_target).tolist()
    script = """
import json, pathlib, numpy, domainbridge
paths = pathlib.Path().glob("*.model")
rows = lambda path: numpy.load(path.stem.split(".")[1] + ".npy")
print(json.dumps({path.stem: domainbridge.load(path).predict_interval(rows(path)).tolist() for path in paths}))
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) == expected


def test_twenty_thousand_rows_a_domain_fit_in_little_memory(entry):
    problem = with_tables(plane(rows=25_000), lambda X: X.astype(np.float32))
    tracemalloc.start()
    error = problem.error(fit(entry, problem))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error < 0.3
    assert peak < 2**30  # one rows-by-rows matrix would take twice that
