"""Audits of 100 rows: how often their 95% intervals hold the truth, and how wide they are.

    python -m benchmarks.audit --data FOLDER [--train]

The width is the accuracy interval's, over that of Wilson's interval on as many random rows. By default the
labels only measure the model, in many draws a pair. With --train they are also learned from, as after
`adapt --labels`, and the truth is the new model's on the other rows: six fits a draw, for two pairs a set.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

from benchmarks.fits import by_set, fitted_pairs
from benchmarks.harness import print_table
from benchmarks.suite import cached, parser
from domainbridge.assess.any_model import as_predictor, fit_predictor
from domainbridge.assess.audit import draw_audit
from domainbridge.assess.classes.decision import Predictions
from domainbridge.assess.classes.measurement import measure
from domainbridge.assess.confidence_intervals import wilson_interval
from domainbridge.assess.judge import judge_for
from domainbridge.assess.labelled_rows import AUDIT, Checked

ROWS, DRAWS = 100, 40


def wilson_width(accuracy):
    """On average over the counts that random rows would give."""
    counts = np.arange(ROWS + 1)
    return stats.binom.pmf(counts, ROWS, accuracy) @ [
        np.ptp(wilson_interval(each / ROWS, ROWS)) for each in counts
    ]


def outcomes(found, whole, positive):
    pairs = {"Accuracy": (found.interval, whole.accuracy)}
    if positive is not None:
        pairs["AUC"] = found.intervals.get("auc", (0, 1)), whole.auc
        pairs["Average precision"] = found.intervals.get("average_precision", (0, 1)), whole.average_precision
        pairs["Precision"] = found.precision_intervals[positive], whole.precision[positive]
        pairs["Recall"] = found.recall_intervals[positive], whole.recall[positive]
    held = {
        name: low <= truth <= high
        for name, ((low, high), truth) in pairs.items()
        if truth is not None and truth >= 0
    }
    return {name: float(each) for name, each in held.items()} | {"Width": np.ptp(found.interval)}


def observations(options):
    for name, pair, model, data in fitted_pairs(options, "natural", most=2 if options.train else None):
        if len(pair.y_target) < 1.5 * ROWS:
            continue
        predictor = as_predictor(model, *data.values(), None, None)
        task, truth = predictor.task, pair.y_target
        judge = judge_for(task.outcome, task.source_labels)
        before = answers = predictor.on_target(judge.answers)
        scored, reference = task.unknown, None
        for seed in range(1 if options.train else DRAWS):
            rows, weights = draw_audit(judge.error_scale(before), ROWS, seed)
            if options.train:
                labels = np.where(np.isin(task.unknown, rows), truth, -1)
                taught = replace(task, targets=(replace(task.targets[0], labels=labels),))
                predictor = fit_predictor(model, taught)
                answers, scored = predictor.on_target(judge.answers), taught.unknown
            if reference is None:
                whole = measure(
                    truth[scored], Predictions.of(answers[scored]), task.n_classes, judge.decision
                )
                reference = wilson_width(whole.accuracy)
            checked = Checked(rows, truth[rows], weights, AUDIT, is_trained_on=options.train)
            found = judge.measure(predictor, answers, checked)
            yield {"set": name, **outcomes(found, whole, judge.decision.positive), "Wilson's": reference}


def main():
    options = parser(__doc__)
    options.add_argument("--train", action="store_true", help="learn from the audit's labels too")
    options = options.parse_args()
    table = by_set(cached(options.cache, f"audit {options.train}", observations(options)))
    table["Width"] /= table.pop("Wilson's")
    print_table("Intervals that hold the truth", ["Set", *table], table.itertuples())


if __name__ == "__main__":
    main()
