"""The list of methods. It feeds the command line, the docs, model loading and the tests, and imports none."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from domainbridge.errors import InputError


@dataclass(frozen=True)
class Entry:
    #: What ``--method`` takes.
    name: str
    class_name: str
    #: Below ``domainbridge.methods``; its folder is the method's family.
    module: str
    summary: str
    needs_target_labels: bool = False
    #: Off for a classifier's method that `AdaptedRegressor` can also use.
    needs_classes: bool = True

    @property
    def family(self) -> str:
        return self.module.partition(".")[0]

    @property
    def tasks(self) -> tuple[str, ...]:
        """What ``--method`` can do with it."""
        if self in REGRESSORS:
            return ("regression",)
        return ("classification",) if self.needs_classes else ("classification", "regression")

    def load(self) -> Any:
        return getattr(import_module(f"domainbridge.methods.{self.module}"), self.class_name)


# fmt: off
#: The methods that classify.
CATALOGUE = (
    Entry("auto", "AutoAdapter", "auto.estimator", "The default: trees, ridge and self-training, with nothing to tune"),
    Entry("rlcsl", "RLCSL", "rlcsl.estimator", "Ridge regression with a low-rank reconstruction of the target"),
    Entry("crodomsc", "CroDomSc", "crodomsc.estimator", "Cross-domain sparse coding, then a semi-supervised SVM"),
    Entry("source-only", "SourceOnly", "baselines.source_only", "No adaptation: the figure to beat",
          needs_classes=False),
    Entry("tsl", "TSL", "lowrank.tsl", "Turn a subspace until the domains' densities in it agree",
          needs_classes=False),
    Entry("ltsl", "LTSL", "lowrank.ltsl", "A discriminant subspace in which the source rebuilds the target"),
    Entry("rdalr", "RDALR", "lowrank.rdalr", "Rotate the source until the target rebuilds it",
          needs_classes=False),
    Entry("dtsl", "DTSL", "lowrank.dtsl", "Relaxed regression with a sparse, low-rank reconstruction"),
    Entry("fssl", "FSSL", "lowrank.fssl", "A discriminant projection on few columns (a baseline)"),
    Entry("replication", "FeatureReplication", "augmentation.replication",
          "A shared copy of the columns and one for each domain", needs_target_labels=True,
          needs_classes=False),
    Entry("scl", "SCL", "augmentation.scl", "Link each domain's own words through pivots that both use"),
    Entry("transport", "OptimalTransport", "transport.optimal_transport", "Move the source's rows onto the target's",
          needs_classes=False),
    Entry("weighting", "ImportanceWeighting", "weighting.importance", "Favour source rows that look like the target",
          needs_classes=False),
    Entry("tradaboost", "TrAdaBoost", "weighting.tradaboost", "Boost away the source rows that mislead",
          needs_target_labels=True),
    Entry("label-shift", "LabelShift", "weighting.label_shift", "Correct for other class shares in the target"),
    Entry("pca", "PCAAdapter", "baselines.pca", "Principal components of both domains together",
          needs_classes=False),
    Entry("coral", "CORAL", "subspace.coral", "Give the source the target's covariance",
          needs_classes=False),
    Entry("subspace-alignment", "SubspaceAlignment", "subspace.subspace_alignment",
          "Align the domains' principal axes",
          needs_classes=False),
    Entry("gfk", "GFK", "subspace.gfk", "Compare rows in every subspace between the domains' own",
          needs_classes=False),
    Entry("spl", "SPL", "subspace.spl", "Refit a projection on more and more confident pseudo-labels"),
    Entry("tca", "TCA", "distribution.tca", "Keep variance while closing the gap between the means",
          needs_classes=False),
    Entry("sstca", "SSTCA", "distribution.sstca", "TCA that also keeps labels and neighbours"),
    Entry("tjm", "TJM", "distribution.tjm", "TCA that switches off unhelpful source rows",
          needs_classes=False),
    Entry("jda", "JDA", "distribution.jda", "Close the gap within each class, on pseudo-labels"),
    Entry("bda", "BDA", "distribution.bda", "JDA with a dial between overall and class gaps"),
    Entry("sca", "SCA", "distribution.sca", "Discriminant directions in which the domains agree"),
    Entry("jgsa", "JGSA", "distribution.jgsa", "Two coupled projections, one for each side"),
    Entry("artl", "ARTL", "distribution.artl", "A classifier with penalties for gaps and roughness"),
    Entry("meda", "MEDA", "distribution.meda", "Kernel ARTL on GFK's features, repeated on pseudo-labels"),
)
#: The methods that predict a number.
REGRESSORS = (
    Entry("auto-regressor", "AutoRegressor", "regression.default",
          "The default for a numeric label: ridge and trees, freed of an instrument's offset"),
    Entry("adapted-regressor", "AdaptedRegressor", "regression.adapted",
          "A regressor after any method that needs no classes"),
    Entry("dipls", "DiPLS", "regression.dipls", "Partial least squares on what two instruments share"),
    Entry("slope-bias", "SlopeBias", "regression.slope_bias", "A line through the source model's predictions",
          needs_target_labels=True),
    Entry("tradaboost-r2", "TrAdaBoostR2", "regression.tradaboost_r2", "TrAdaBoost for a numeric label",
          needs_target_labels=True),
)
# fmt: on
EVERY_METHOD = (*CATALOGUE, *REGRESSORS)


def find_method(name: str) -> Entry:
    """The entry with this name or class name, whatever its case and hyphens."""

    def plain(text: str) -> str:
        return text.casefold().replace("-", "").replace("_", "")

    for entry in EVERY_METHOD:
        if plain(name) in (plain(entry.name), plain(entry.class_name)):
            return entry
    names = [entry.name for entry in EVERY_METHOD]
    raise InputError(f"there is no method {name!r}; {_advice(name.casefold(), names)}")


def make_method(name: str, /, **parameters: Any) -> Any:
    """An unfitted estimator, by name."""
    method = find_method(name).load()()
    known = list(method.get_params(deep=False))
    for parameter in parameters.keys() - known:
        raise InputError(f"{name} has no parameter {parameter!r}; {_advice(parameter, known)}")
    return method.set_params(**parameters)


def make_for_task(task: str, name: str, /, **parameters: Any) -> Any:
    """As `make_method`, for "classification" or "regression". "auto" is the task's default."""
    entry = find_method(name)
    if task == "regression" and entry.name == "auto":
        entry = find_method("AutoRegressor")
    if task not in entry.tasks:
        suitable = ", ".join(each.name for each in EVERY_METHOD if task in each.tasks)
        raise InputError(
            f"the label calls for {task}, which {entry.name} does not do; choose from {suitable}"
        )
    if task == "classification" or entry in REGRESSORS:
        return make_method(entry.name, **parameters)
    outer = find_method("AdaptedRegressor").load()()
    own = {key: parameters.pop(key) for key in parameters.keys() & outer.get_params(deep=False).keys()}
    return outer.set_params(**own | {"adapter": make_method(entry.name, **parameters)})


def _advice(wrong: str, names: list[str]) -> str:
    nearest = get_close_matches(wrong, names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
