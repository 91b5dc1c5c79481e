import numpy as np
import pytest
from scipy.special import expit

from domainbridge import CORAL, InputError, SourceOnly, diagnose, suggest
from domainbridge.assess.any_model import as_predictor
from domainbridge.assess.audit import draw_audit, inclusion_chances
from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.assess.classes.measurement import allowing_for_refits, measure
from domainbridge.assess.confidence_intervals import wilson_interval
from domainbridge.assess.judge import judge_for
from domainbridge.assess.labelled_rows import AUDIT, Checked
from tests.toys import blobs

NOISY = blobs(500, separation=2.5, shift=0)


def test_each_row_is_drawn_as_often_as_its_weight_says():
    scale = np.r_[np.zeros(10), np.linspace(0, 0.1, 8), 5, 9]
    totals = np.zeros(20)
    for seed in range(3000):
        rows, weights = draw_audit(scale, 8, seed)
        assert len(set(rows)) == 8
        totals[rows] += weights
    np.testing.assert_allclose(totals / 3000, 1, atol=0.12)
    assert inclusion_chances(np.array([1.0, 1, 2, 100]), 2).tolist() == [0.25, 0.25, 0.5, 1]
    assert sorted(draw_audit(scale, 50).rows) == list(range(20))


@pytest.mark.parametrize(("overconfidence", "labelled"), [(1, 150), (3, 150), (1, 75)])
def test_intervals_hold_the_whole_targets_figures(overconfidence, labelled):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=4000) - 2.5
    truth, risk = (rng.random(4000) < expit(logits)).astype(int), expit(overconfidence * logits)
    decision = Decision.of(np.array([0, 1]), None, cost={"miss": 2})
    answers = decision(np.column_stack([1 - risk, risk]))
    whole, held, widths = measure(truth, Predictions.of(answers), 2, decision), [], []
    for seed in range(200):
        rows, weights = (part[:labelled] for part in draw_audit(np.sqrt(risk * (1 - risk)), 150, seed))
        found = measure(
            truth[rows],
            Predictions.of(answers[rows]),
            2,
            decision,
            weights=weights,
            mean_confidence=answers[:, 1].mean(),
        )
        ranges = (
            found.interval,
            *found.intervals.values(),
            found.precision_intervals[1],
            found.recall_intervals[1],
        )
        figures = (
            whole.accuracy,
            whole.auc,
            whole.average_precision,
            whole.cost,
            whole.precision[1],
            whole.recall[1],
        )
        held.append([low <= figure <= high for figure, (low, high) in zip(figures, ranges, strict=True)])
        widths.append(np.ptp(found.interval))
    assert np.mean(held, axis=0).min() >= 0.89 and np.mean(held) >= 0.93
    assert np.mean(widths) < np.ptp(wilson_interval(whole.accuracy, labelled))


def test_labels_that_were_trained_on_are_measured_by_refits_even_if_rows_repeat():
    X_target, truth = np.tile(NOISY.X_target[:150], (3, 1)), np.tile(NOISY.y_target[:150], 3)
    model, data = (
        SourceOnly(classifier="nearest"),
        {"X": NOISY.X_source, "y": NOISY.y_source, "X_target": X_target},
    )
    audit = suggest(model.fit(**data), **data, audit=True, rows=300)
    unseen = model.score(X_target, truth)
    given = np.where(np.isin(np.arange(450), audit.rows), truth, np.nan)
    found = diagnose(
        model.fit(**data, y_target=given), **data, y_target=given, audit=audit, full=False
    ).measured
    assert (found.basis, found.rows) == ("audit", 300)
    assert (
        found.is_right.mean() == pytest.approx(unseen, abs=0.07)
        and model.score(X_target, truth) > unseen + 0.1
    )


def test_intervals_hold_when_the_audits_labels_teach_the_model_much():
    toy, model = blobs(1000, 2, classes=12, separation=9, shift=0), SourceOnly(classifier="nearest")
    data, held = {"X": toy.X_source[:24] + 50, "y": toy.y_source[:24], "X_target": toy.X_target}, []
    for seed in range(30):
        rows, weights = draw_audit(np.ones(len(toy.y_target)), 40, seed)
        given = np.where(np.isin(np.arange(len(toy.y_target)), rows), toy.y_target, np.nan)
        predictor = as_predictor(model.fit(**data, y_target=given), *data.values(), given, None)
        judge = judge_for(predictor.task.outcome)
        checked = Checked(rows, toy.y_target[rows], weights, AUDIT, is_trained_on=True)
        low, high = judge.measure(predictor, predictor.on_target(judge.answers), checked).interval
        held.append(low <= np.mean((model.predict(toy.X_target) == toy.y_target)[np.isnan(given)]) <= high)
    assert np.mean(held) >= 0.9


def test_tops_rise_by_half_of_what_the_refits_do_otherwise():
    rng = np.random.default_rng(0)
    risks = rng.random(200) + rng.normal(0, 0.1, (2, 200))
    refits, final = (Predictions((risk > 0.5).astype(int), risk, risk) for risk in risks)
    plain = measure((rng.random(200) < risks[0]).astype(int), refits, 2, Decision(1))
    found = allowing_for_refits(plain, refits, final)
    orders = risks[:, :, None] > risks[:, None]
    discordant, changed = (orders[0] != orders[1]).sum() / (200 * 199), np.mean(refits.codes != final.codes)
    assert np.subtract(found.intervals["auc"], plain.intervals["auc"]) == pytest.approx([0, discordant / 2])
    assert np.subtract(found.interval, plain.interval) == pytest.approx([0, changed / 2])


def test_an_audit_as_the_answer_key_of_stacked_targets():
    X, truth = np.vstack([NOISY.X_source, NOISY.X_target]), NOISY.y_target
    data = {
        "y": np.r_[NOISY.y_source, np.full(400, np.nan)],
        "sample_domain": np.r_[[0] * 500, [-2, -1] * 200],
    }
    model = CORAL().fit(X, **data)
    audit = suggest(model, X, **data, audit=True)
    key = np.where(np.isin(np.arange(400), audit.rows), truth, np.nan)
    found = diagnose(model, X, **data, answer_key=key, audit=audit, full=False).measured
    right = model.predict(X[500:], sample_domain=data["sample_domain"][500:]) == truth
    assert found.basis == "audit" and found.interval[0] < right.mean() < found.interval[1]
    with pytest.raises(InputError, match="audit must be"):
        diagnose(model, X, **data, audit=(audit.rows + 400, audit.weights))
