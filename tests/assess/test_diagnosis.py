import json
from dataclasses import replace

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import make_moons
from sklearn.metrics import confusion_matrix

import domainbridge
from domainbridge import CORAL, RLCSL, InputError, SourceOnly, diagnose
from domainbridge.assess import views
from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.assess.classes.measurement import measure
from domainbridge.assess.classes.problems import harmful_adaptation
from domainbridge.assess.confidence_intervals import wilson_interval
from domainbridge.assess.kernel_ridge import LeaveOneOut
from domainbridge.methods.auto.estimator import AutoAdapter
from domainbridge.methods.catalogue import CATALOGUE
from tests.toys import Problem, blobs, word_counts

TOY = blobs()
NOISY = blobs(500, separation=1.8, shift=0)


def judge(problem, model=None, y_target=None, **options):
    data = {"X": problem.X_source, "y": problem.y_source, "X_target": problem.X_target, "y_target": y_target}
    return diagnose((model or CORAL()).fit(**data), **data, **options)


def names(diagnosis):
    return [problem.name for problem in diagnosis.problems]


def frames(problem, source=None, target=None):
    """The problem as DataFrames, with further columns."""
    X_source, X_target = (pd.DataFrame(X).add_prefix("x") for X in (problem.X_source, problem.X_target))
    return Problem(
        X_source.assign(**source or {}), problem.y_source, X_target.assign(**target or {}), problem.y_target
    )


@pytest.mark.parametrize("entry", CATALOGUE, ids=lambda entry: entry.name)
def test_every_method_fitted_or_loaded(entry, tmp_path):
    toy = frames(TOY)
    shown = TOY.few_labels() if entry.needs_target_labels else None
    data = {"X": toy.X_source, "y": toy.y_source, "X_target": toy.X_target, "y_target": shown}
    model = entry.load()().fit(**data)
    domainbridge.save(model, tmp_path / "model")
    fitted, loaded = (
        diagnose(each, **data, answer_key=toy.y_target)
        for each in (model, domainbridge.load(tmp_path / "model"))
    )
    assert json.dumps(fitted.to_dict()) == json.dumps(loaded.to_dict())
    assert fitted.estimate.value == pytest.approx(fitted.measured.accuracy, abs=0.1)
    assert np.isfinite(loaded.details.pictures.after).all()


def test_leave_one_out_scores_equal_refits():
    rng = np.random.default_rng(0)
    rows, labels, weights = rng.normal(size=(30, 4)), rng.integers(3, size=30), rng.uniform(1, 3, 30)
    kernel, indicators = rows @ rows.T + 1, np.eye(3)[labels]
    solver = LeaveOneOut(kernel, weights)
    for left, found in enumerate(solver(indicators)[1]):
        rest = np.arange(30) != left
        system = kernel[rest][:, rest] + np.diag(0.5 / weights[rest])
        assert np.allclose(found, kernel[left, rest] @ np.linalg.solve(system, indicators[rest]))


def test_centring_inner_products_equals_centring_rows():
    rows = np.random.default_rng(0).normal(size=(600, 5)) + np.repeat([[1], [4]], [400, 200], axis=0)
    together, apart = (
        rows - rows.mean(axis=0),
        np.vstack([part - part.mean(axis=0) for part in np.split(rows, [400])]),
    )
    assert np.allclose(views.centred(rows @ rows.T), together @ together.T)
    assert np.allclose(views.centred(rows @ rows.T, 400), apart @ apart.T, atol=0.03)


@pytest.mark.parametrize("separation", [1.0, 2.0, 3.0, 7.0])
@pytest.mark.parametrize("classes", [2, 6])
def test_the_range_holds_the_truth_from_hard_to_easy(classes, separation):
    problem = blobs(400, classes=classes, separation=separation)
    found = judge(problem, CORAL(classifier="logistic"), answer_key=problem.y_target, full=False)
    assert found.estimate.low <= found.measured.accuracy <= found.estimate.high
    assert found.estimate.high - found.estimate.low < 0.45


def test_the_estimate_sees_what_adaptation_gains():
    found = judge(blobs(300, shift=6))
    assert found.estimate.value > found.source_only_estimate.value + 0.2
    assert "differ strongly" in str(found.shift) and "look alike" in str(judge(NOISY).shift)


def test_the_key_changes_no_estimate_and_no_estimate_is_shown_as_measured():
    plain, keyed = judge(NOISY), judge(NOISY, answer_key=NOISY.y_target[::-1])
    assert plain.estimate == keyed.estimate
    assert plain.to_dict()["accuracy"] is None and "Measured" not in str(plain)
    assert "not measured" in str(plain) and "Not measured" in plain.verdict
    assert keyed.grade == "weak"


def test_measurement_agrees_with_scikit_learn_and_scipy():
    shown = NOISY.few_labels(5)
    model, hidden = CORAL(), pd.isna(shown)
    measured = judge(NOISY, model, shown, answer_key=NOISY.y_target).measured
    truth, predicted = NOISY.y_target[hidden], model.predict(NOISY.X_target)[hidden]
    plain = SourceOnly().fit(NOISY.X_source, NOISY.y_source, X_target=NOISY.X_target, y_target=shown)
    assert (measured.rows, measured.accuracy) == (385, np.mean(truth == predicted))
    assert measured.source_only_accuracy == plain.score(NOISY.X_target[hidden], truth)
    assert np.array_equal(measured.confusion[:-1], confusion_matrix(truth, predicted))


@pytest.mark.parametrize(("correct", "count"), [(0, 7), (7, 7), (301, 385)])
def test_the_interval_is_wilsons_closed_form(correct, count):
    z, share = 1.959964, correct / count
    half = z * np.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    expected = (share + z**2 / (2 * count) + np.array([-half, half])) / (1 + z**2 / count)
    assert wilson_interval(share, count) == pytest.approx(expected, abs=1e-6)


def test_a_key_may_have_gaps_and_strangers_but_not_another_coding():
    key = TOY.y_target.astype(float)
    key[:10], key[10:15] = np.nan, 9
    measured = judge(TOY, answer_key=key).measured
    assert (measured.rows, measured.confusion[-1].sum(), measured.accuracy) == (70, 5, 65 / 70)
    with pytest.raises(InputError, match="name them alike"):
        judge(TOY, answer_key=TOY.y_target.astype(str))


def test_training_labels_are_measured_only_if_random_and_only_by_refits():
    first = np.where(np.arange(400) < 120, NOISY.y_target, np.nan)
    nearest = SourceOnly(classifier="nearest")  # It would score 100% on rows that it was trained on.
    assert judge(NOISY, nearest, first).measured is None
    assert judge(NOISY, nearest, first, random_labels=True, full=False).measured is None
    measured = judge(NOISY, nearest, first, random_labels=True).measured
    assert measured.basis == "cross-validation"
    assert (
        measured.interval[0]
        < nearest.score(NOISY.X_target[120:], NOISY.y_target[120:])
        < measured.interval[1]
        < 0.9
    )


def test_hard_rows_passed_off_as_random_are_noticed():
    confidence = SourceOnly().fit(NOISY.X_source, NOISY.y_source).predict_proba(NOISY.X_target).max(axis=1)
    hardest = np.where(confidence <= np.sort(confidence)[40], NOISY.y_target, np.nan)
    found = judge(NOISY, SourceOnly(), hardest, random_labels=True)
    assert found.measured is None and "no random sample" in found.remark


@pytest.mark.parametrize("classes", [2, 3, 10])
@pytest.mark.parametrize("seed", range(4))
def test_shuffled_labels_cannot_be_learned(classes, seed):
    toy = blobs(150, classes=classes, seed=seed)
    shuffled = np.random.default_rng(seed + 9).permutation(toy.y_source)
    found = judge(Problem(toy.X_source, shuffled, toy.X_target, toy.y_target), full=False)
    assert "unlearnable source" in names(found) and found.grade == "suspect"
    assert "source itself cannot be learned" in str(found)
    assert found.estimate.low < 1 / classes and found.estimate.value < 1 / classes + 0.06


def test_hard_but_learnable_sources_raise_no_problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 5))
    rare, exclusive = X[:, 0] + rng.normal(size=1200) > 2.2, (X[:, 0] > 0) ^ (X[:, 1] > 0)
    for rows, y in (X, rare), (X, exclusive), make_moons(1200, noise=0.2, random_state=0):
        problem = Problem(rows[:600], y[:600], rows[600:], y[600:])
        assert names(judge(problem, SourceOnly(classifier="nearest"), full=False)) == []


def test_collapse_and_harm_are_named():
    far = Problem(
        TOY.X_source,
        TOY.y_source,
        TOY.X_target + 9 * TOY.X_source[TOY.y_source == 1].mean(axis=0),
        TOY.y_target,
    )
    assert names(judge(far, SourceOnly())) == ["collapsed predictions"]
    assert names(judge(far)) == []
    mostly_one = NOISY.y_target == 0
    skewed = Problem(NOISY.X_source, NOISY.y_source, NOISY.X_target[mostly_one], NOISY.y_target[mostly_one])
    assert names(judge(skewed, answer_key=skewed.y_target)) == ["worse than no adaptation"]


LEAKS = {
    "a code": lambda y: 10.0 * y,
    "a noisy code": lambda y: y + np.random.default_rng(0).normal(0, 0.05, len(y)),
    "a category": lambda y: np.array(["open", "closed", "lost"])[y],
    "a gap": lambda y: np.where(y == 0, np.nan, y),
}


@pytest.mark.parametrize("width", [6, 60])
@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
def test_a_column_that_gives_away_the_label(leak, width):
    problem = blobs(300, width, separation=2)
    source, target = {"outcome": leak(problem.y_source)}, {"outcome": leak(problem.y_target)}
    (found,) = judge(frames(problem, source, target), full=False).problems
    assert found.name == "label leak" and "'outcome'" in found.message and not found.is_serious
    assert judge(frames(problem, source, {"outcome": leak(np.array([1]))[0]}), full=False).grade == "suspect"


@pytest.mark.parametrize("gap", [4, 6, 8])
def test_a_merely_strong_column_is_no_leak(gap):
    rng, problem = np.random.default_rng(0), blobs(300, classes=2, separation=1)
    source, target = (
        {"strong": gap * y + rng.normal(size=len(y))} for y in (problem.y_source, problem.y_target)
    )
    assert names(judge(frames(problem, source, target), full=False)) == []


@pytest.mark.parametrize("copies", [1, 5])
def test_repeated_rows_fool_no_check(copies):
    rng = np.random.default_rng(0)
    X, X_target = np.tile(rng.normal(size=(2, 100, 30)), (copies, 1))
    found = judge(
        Problem(X, np.tile(rng.integers(2, size=100), copies), X_target, None), AutoAdapter(), full=False
    )
    assert names(found) == ["unlearnable source"] and found.estimate.value < 0.6
    assert "look alike" in str(found.shift) and not found.shift.moved_columns


@pytest.mark.parametrize("model", [AutoAdapter(), SourceOnly()], ids=str)
def test_a_look_up_of_many_categories_is_estimated_as_it_does(model):
    rng = np.random.default_rng(0)
    kind, shops = rng.integers(2, size=500), rng.integers(500, size=3000)
    table = pd.DataFrame({"shop": [f"S{shop}x" for shop in shops]})
    problem = Problem(table[:2000], kind[shops[:2000]], table[2000:], kind[shops[2000:]])
    found = judge(problem, model, answer_key=problem.y_target, full=False)
    assert found.estimate.low - 0.03 < found.measured.accuracy and "unlearnable source" not in names(found)


def test_without_a_shift_trees_are_not_held_to_the_second_opinion():
    X, X_target = np.random.default_rng(0).normal(size=(2, 3000, 30))
    y, key = (rows[:, 0] * rows[:, 1] + 0.1 * rows[:, 2] > 0 for rows in (X, X_target))
    model = AutoAdapter()
    estimate = judge(Problem(X, y, X_target, None), model, full=False).estimate
    assert estimate.value == pytest.approx(model.score(X_target, key), abs=0.05) and estimate.value > 0.85


def test_nothing_is_reliable_until_it_is_measured():
    plain, keyed = judge(TOY, full=False), judge(TOY, answer_key=TOY.y_target, full=False)
    assert (plain.grade, keyed.grade) == ("fair", "good")
    assert "reliable" not in str(plain) and "--audit --rows 50" in str(plain) and "--audit" not in str(keyed)


def test_a_small_loss_against_no_adaptation_is_no_problem():
    def measured(wrong):
        codes = (np.arange(100_000) < wrong).astype(int)
        return measure(np.zeros_like(codes), Predictions(codes, codes, codes), 2, Decision())

    for wrong, count in (10_500, 0), (13_000, 1):
        ours = replace(measured(wrong), unadapted={"source-only": measured(10_000)})
        assert len(list(harmful_adaptation(ours, by_ranking=False))) == count


def test_moved_columns_are_named_with_their_change_and_no_cell():
    rng = np.random.default_rng(0)
    moved = frames(
        NOISY,
        {"city": rng.choice(["oslo", "rome"], 500)},
        {"city": rng.choice(["oslo", "rome"], 400, p=[0.9, 0.1])},
    )
    moved.X_target["x4"] -= 3
    moved.X_target.loc[:239, "x2"] = np.nan
    found = judge(moved).shift.moved_columns
    expected = [("x4", "lower"), ("x2", "more often missing"), ("city", "another mix of values")]
    assert [(column.name, column.change) for column in found] == expected
    assert found[0].distance == pytest.approx(
        stats.ks_2samp(moved.X_source["x4"], moved.X_target["x4"])[0], abs=0.05
    )


def test_listed_rows():
    X_target = NOISY.X_target + 5
    X_target[[17, 230], [3, 1]] += [40, -25]
    model = CORAL()
    details = judge(Problem(NOISY.X_source, NOISY.y_source, X_target, NOISY.y_target), model).details
    assert {(row.index, row.column) for row in details.unusual[:2]} == {(17, "column 4"), (230, "column 2")}
    assert len(details.unusual) < 10
    least = np.argsort(model.predict_proba(X_target).max(axis=1), kind="stable")[:15]
    assert [row.index for row in details.least_certain] == least.tolist()


@pytest.mark.parametrize("problem", [TOY, word_counts()], ids=["narrow", "words"])
def test_storage_does_not_matter(problem):
    dense = [sparse.csr_array(X).toarray() for X in (problem.X_source, problem.X_target)]
    stores = [np.asarray, sparse.csr_matrix, pd.DataFrame]
    if problem is TOY:
        stores += [lambda X: dask.array.from_array(X, (30, -1)), lambda X: dask.dataframe.from_array(X, 30)]
    found = [judge(Problem(store(dense[0]), problem.y_source, store(dense[1]), None)) for store in stores]
    assert np.ptp([each.estimate.value for each in found]) < 0.01
    assert len({(len(each.shift.moved_columns), len(each.details.unusual)) for each in found}) == 1


def test_shuffled_stacked_rows_with_several_domains_keep_the_targets_order():
    X, truth = (
        np.vstack([TOY.X_source, TOY.X_target]),
        np.array([-1, 3, 70])[np.r_[TOY.y_source, TOY.y_target]],
    )
    domain, order = np.repeat([0, 5, -1, -3], [50, 50, 40, 40]), np.random.default_rng(0).permutation(180)
    X, truth, domain = X[order], truth[order], domain[order]
    y = np.where(domain < 0, np.nan, truth)
    found = diagnose(
        CORAL().fit(X, y, sample_domain=domain), X, y, sample_domain=domain, answer_key=truth[domain < 0]
    )
    assert found.measured.accuracy > 0.95 and found.measured.source_only_accuracy > 0.95
    assert found.grade == "good"


def test_domains_with_different_columns():
    other = Problem(
        TOY.X_source, TOY.y_source, np.hstack([TOY.X_target, TOY.X_target[:, :2] ** 2]), TOY.y_target
    )
    found = judge(other, RLCSL(projections="separate"), TOY.few_labels(6), answer_key=TOY.y_target)
    assert found.measured.accuracy > 0.8 and found.measured.source_only_accuracy is None
    assert found.details.pictures.before is None


@pytest.mark.parametrize(("source_rows", "target_rows"), [(4, 1), (100, 1), (6, 2), (4, 80)])
def test_tiny_tables(source_rows, target_rows):
    tiny = Problem(TOY.X_source[:source_rows], TOY.y_source[:source_rows], TOY.X_target[:target_rows], None)
    found = judge(tiny)
    assert "too few rows" in str(found.shift) and found.grade != "good"
    json.dumps(found.to_dict(), allow_nan=False)


def test_too_few_rows_prove_nothing():
    one_each = Problem(TOY.X_source[:30], np.arange(30), TOY.X_target, None)
    assert "unlearnable source" not in names(judge(one_each, full=False))
    key = np.where(np.arange(80) < 3, TOY.y_target, np.nan)
    assert judge(TOY, answer_key=key, full=False).grade == "unknown"


def test_a_target_with_nothing_left_to_predict():
    found = judge(TOY, CORAL(target_labels="train"), TOY.y_target, answer_key=TOY.y_target)
    assert (found.grade, found.estimate, found.measured) == ("unknown", None, None)


def test_huge_tables_are_sampled(monkeypatch):
    sizes, centred = [], views.centred
    monkeypatch.setattr(
        views, "centred", lambda gram, *split: sizes.append(len(gram)) or centred(gram, *split)
    )
    found = judge(blobs(60_000), SourceOnly(), full=False)
    assert max(sizes) < 4000 and found.target_counts.sum() == 48_000 and found.estimate.value > 0.95


def test_mistakes_name_the_remedy():
    model, X, y = CORAL().fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target), TOY.X_source, TOY.y_source
    with pytest.raises(InputError, match="no target rows"):
        diagnose(model, X, y)
    with pytest.raises(InputError, match="no class 3"):
        diagnose(model, X, y + 1, X_target=X)
    with pytest.raises(InputError, match="not a str"):
        diagnose("auto", X, y, X_target=X)
    with pytest.raises(InputError, match="predict_proba"):
        diagnose(model, X, y, X_target=X, probabilities=np.ones((3, 3)))


def test_an_offset_along_the_classes_does_not_flatter_the_unadapted_model():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    source, target = (rng.normal(size=(600, 4)) + 1.5 * labels[:, None] + offset for offset in (0, 1.5))
    for model in (AutoAdapter(), SourceOnly()):
        model.fit(source, labels, X_target=target)
        estimate = diagnose(model, source, labels, X_target=target, full=False).estimate
        assert estimate.value == pytest.approx(model.score(target, labels), abs=0.1)


def test_what_trees_gain_without_a_shift_is_not_credited_to_adaptation():
    source, target = np.random.default_rng(0).normal(size=(2, 3000, 4))
    labels = (source[:, 0] * source[:, 1] > 0).astype(int)
    found = diagnose(
        AutoAdapter().fit(source, labels, X_target=target), source, labels, X_target=target, full=False
    )
    assert found.source_only_estimate.value > 0.9
