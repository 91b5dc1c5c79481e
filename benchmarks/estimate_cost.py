"""What the summary and the report add to a fit of the default method.

python -m benchmarks.estimate_cost --data FOLDER
"""

import time

import numpy as np

from benchmarks.harness import dense_pair, print_table, text_pair
from benchmarks.suite import parser, suite_pairs
from domainbridge import AutoAdapter, diagnose
from domainbridge.report.page import render_report


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def costs(pair):
    model = AutoAdapter()
    fit = cpu_seconds(lambda: model.fit(pair.X_source, pair.y_source, X_target=pair.X_target))
    given = {"X_target": pair.X_target, "probabilities": model.predict_proba(pair.X_target)}

    def judge(**options):
        return diagnose(model, pair.X_source, pair.y_source, **given, **options)

    summary = cpu_seconds(lambda: judge(full=False))
    with_key = cpu_seconds(lambda: judge(full=False, answer_key=pair.y_target))
    return np.array([fit, summary, with_key, cpu_seconds(lambda: render_report(judge()))])


def lines(data):
    costs(dense_pair(100))  # Libraries load on first use.
    yield (
        "The suite's first pairs, together",
        sum(costs(pair) for _, pair in suite_pairs(data, "natural", most=1)),
    )
    yield "100,000 rows by 200 columns", costs(dense_pair(100_000, 200))
    yield "20,000 rows of 1,000 classes", costs(dense_pair(20_000, 64, classes=1000))
    yield "20,000 texts", costs(text_pair(20_000))


def main():
    header = ["Data", "Fit (CPU s)", "Summary", "Summary with an answer key", "Report"]
    rows = (
        [name, float(fit), *(f"{cost / fit:.2f}" for cost in rest)]
        for name, (fit, *rest) in lines(parser(__doc__).parse_args().data)
    )
    print_table("Added time, as a multiple of the fit's", header, rows)


if __name__ == "__main__":
    main()
