"""How well each label-free score picks a method.

    python -m benchmarks.scorers --data FOLDER

On the first pair of each data set, every candidate is fitted on two thirds of the source and scored
on the rest. The figure is the target accuracy of the candidate that a score ranks first, averaged by set.
"""

import numpy as np
import pandas as pd

from benchmarks.harness import print_table
from benchmarks.suite import cached, parser, suite_pairs
from domainbridge.assess.classes.estimate import estimate_accuracy
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.runs import held_out_predictor
from domainbridge.assess.scores import SCORES, Trial
from domainbridge.assess.views import Views
from domainbridge.data.arguments import task_from_arguments
from domainbridge.methods.catalogue import make_method

CANDIDATES = ("auto", "source-only", "label-shift", "coral", "jda", "meda")
MIXES = ("natural", "skewed")
WHOLE_SOURCE = "estimated_accuracy, as in compare"
HEAD_START = "auto, unless another is 10 points ahead in compare"


def trials(data, mix, method):
    for number, (name, pair) in enumerate(suite_pairs(data, mix, most=1)):
        task = make_method(method).read(
            task_from_arguments(pair.X_source, pair.y_source, pair.X_target, None, None)
        )
        trial = Trial(held_out_predictor(make_method(method), task))
        predicted = trial.predictor.on_target()
        opinion = SecondOpinion.of(Views.of(task))
        yield {
            "set": name,
            "pair": number,
            "truth": 100 * (task.outcome.names[predicted.argmax(axis=1)] == pair.y_target).mean(),
            WHOLE_SOURCE: estimate_accuracy(opinion, predicted[opinion.asked]).value,
            **{score: trial.score(score) for score in SCORES},
        }


def mean_by_set(chosen):
    return f"{chosen.groupby('set')['truth'].mean().mean():.1f}"


def picks(results, rule):
    """The mean accuracy of always taking one candidate, of taking any, or of taking the best by a column."""
    if rule in CANDIDATES:
        chosen = results[results["method"] == rule]
    else:
        chosen = results if rule == "at random" else results.loc[results.groupby("pair")[rule].idxmax()]
    return mean_by_set(chosen) if len(chosen) else "-"


def main():
    options = parser(__doc__).parse_args()
    tables = [
        pd.concat(
            [
                cached(options.cache, f"scores {mix} {method}", trials(options.data, mix, method)).assign(
                    method=method
                )
                for method in CANDIDATES
            ],
            ignore_index=True,
        )
        for mix in MIXES
    ]
    for table in tables:
        table[HEAD_START] = table[WHOLE_SOURCE] + 0.1 * (table["method"] == "auto")
    tables += [table[table["method"] != "auto"] for table in tables]
    rules = [WHOLE_SOURCE, *SCORES, "at random", "source-only", "auto", HEAD_START, "truth"]
    header = ["Picked by", *MIXES, *np.char.add(MIXES, ", without auto")]
    print_table(
        "Accuracy of the pick", header, ([rule, *(picks(table, rule) for table in tables)] for rule in rules)
    )


if __name__ == "__main__":
    main()
