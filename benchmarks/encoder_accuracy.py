"""Methods on folders of images and on raw text: python -m benchmarks.encoder_accuracy --data FOLDER [NAME...]

Each figure is the mean accuracy over all pairs of domains. Encoding takes minutes once, and is then cached.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import suite
from benchmarks.encoder_sets import SETS, domains, pairs
from benchmarks.harness import print_table
from domainbridge.encode.plan import plan_columns
from domainbridge.methods.catalogue import make_method


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def predictions(name, source, labels, target):
    """`name` is a method, "logistic" on the features that the methods get, or "words" for auto with no encoder."""
    if name == "logistic":
        plan = plan_columns([source], [target], encoders="auto")
        return logistic().fit(plan(source), labels).predict(plan(target))
    model = make_method("auto") if name == "words" else make_method(name, encoder="auto")
    return model.fit(source, labels, X_target=target).predict(target)


def accuracies(name, tables):
    for source, target in ((tables[one], tables[other]) for one, other in pairs(tables)):
        predicted = predictions(
            name, source.drop(columns="label"), source["label"], target.drop(columns="label")
        )
        yield 100 * np.mean(predicted == target["label"])


def main():
    arguments = suite.parser(__doc__)
    arguments.add_argument("names", nargs="*", default=["logistic", "auto", "rlcsl", "crodomsc", "words"])
    arguments.add_argument("--sets", default=",".join(SETS), help="names of sets, separated by commas")
    options = arguments.parse_args()

    def line(set_name):
        tables = domains(options.data, set_name)
        means = (
            ""
            if (name, SETS[set_name]) == ("words", "images")
            else f"{np.mean([*accuracies(name, tables)]):.1f}"
            for name in options.names
        )
        return set_name, len(pairs(tables)), *means

    print_table("Accuracy, %", ["Set", "Pairs", *options.names], map(line, options.sets.split(",")))


if __name__ == "__main__":
    main()
