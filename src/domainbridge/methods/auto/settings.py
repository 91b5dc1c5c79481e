"""Every constant of the default method: one setting for all data. The ablation benchmark varies them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class View:
    """One way of scaling the rows, and the kind of ridge regression that is fitted on it."""

    #: The values as they are, their signed roots, or the roots of each row at length one (Hellinger's map).
    values: Literal["raw", "root", "hellinger"]
    kernel: bool
    #: Give columns equal spread; for words, weigh them by inverse document frequency.
    scaled: bool = True
    #: Centre and scale each domain by its own statistics.
    aligned: bool = False
    #: Play down the columns that are distributed differently in the target.
    stable: bool = False
    #: Find the target's neighbours in it.
    graph: bool = False


@dataclass(frozen=True)
class Settings:
    seed: int = 0

    # Bounds on the work.
    source_rows: int = 8192
    target_rows: int = 4096
    #: The trees learn from all rows up to this many cells, and logistic regression from an eighth as many.
    most_cells: int = 2**26
    axes: int = 128
    landmarks: int = 384
    #: Trees cost a tree a class each round, and a Gaussian mixture the square of the classes.
    most_classes: int = 64

    # The source model.
    held_out_rows: int = 600
    #: Up to this many cells times trees a round, trees are always grown.
    pilot_cells: int = 200_000
    #: Trees are grown in full if a small pilot cuts the held-out loss by columns x trees a round / this.
    tree_budget: float = 10_000

    # Self-training. The first view treats both domains alike, and measures the drift.
    views: tuple[View, ...] = (
        View("root", kernel=True),
        View("root", kernel=False, stable=True),
        View("hellinger", kernel=True, scaled=False, stable=True, graph=True),
        View("hellinger", kernel=False, aligned=True, graph=True),
        View("raw", kernel=True, aligned=True, stable=True),
    )
    #: The Bhattacharyya distance between the domains at which a column's weight in a stable view is halved.
    halving_distance: float = 0.15
    #: For ten classes and a thousand rows, in units of a row's mean squared length.
    linear_ridge: float = 3.0
    kernel_ridge: float = 0.8
    #: A source row's weight beside a pseudo-labelled one, and a target label's.
    source_weight: float = 1.5
    label_weight: float = 8.0
    #: With target labels, the ridge penalties are multiplied by this.
    labelled_ridge: float = 0.5
    #: A view's weight is its validation score to this power.
    view_power: float = 5.0
    neighbours: int = 4
    #: The most of a row's score that comes from its neighbours.
    most_smoothing: float = 0.7
    #: With the class shares held fast, then loosely; and with free ones.
    held_rounds: int = 20
    loose_rounds: int = 3
    free_rounds: int = 9
    #: Held rounds end once a smaller share of the rows than this changes class.
    settled: float = 0.003
    #: Logits for each standard deviation of a score. Held shares start softer, so that whole clusters can move.
    held_sharpness: float = 1.3
    free_sharpness: float = 2.5
    #: How hard Sinkhorn's iteration pulls the class shares toward their anchor, from 0 to 1.
    held_pull: float = 0.4
    free_pull: float = 0.1
    #: A column whose spread differs by this factor, or its mean by this many deviations, is in other units.
    other_units: float = 2.0

    # The mixture.
    #: The weight of the source's shares beside the target's rows, for each unit of squared drift.
    share_prior: float = 5.0
    #: How far the prior's centre lies toward the shares that the columns suggest.
    column_weight: float = 0.7
    #: The part of its Brier skill on the source that a self-trained model claims on the target.
    kept_skill: float = 0.75
    #: The coefficients of `gates.adapt_signs` and `free_signs`. `benchmarks.auto_gates` refits them.
    adapt_gate: tuple[float, ...] = (3.7, 2.3, 2.4, 5.1, 1.0, 11.3)
    free_gate: tuple[float, ...] = (8.0, 2.0, 1.0, -6.3, -1.2, -19.8)
    #: Self-training must keep this share of the reverse validation score that it started with.
    least_reverse: float = 0.5
    #: A view or a model with less weight than this is dropped, which speeds prediction.
    least_weight: float = 0.04

    # Target labels: the scales of the Gaussian process, each with its prior probability.
    class_variances: tuple[tuple[float, float], ...] = ((0.05, 0.7), (1.0, 0.25), (20.0, 0.05))
    feature_variances: tuple[tuple[float, float], ...] = ((0.1, 0.5), (3.0, 0.35), (40.0, 0.15))
    #: With this many labels the wide scales have half their variance, even where nothing seems to have drifted.
    overruling_labels: int = 100
    #: The prior probability that the gates chose wrongly, which lets the labels bring a dropped model back.
    gate_doubt: float = 0.2
    #: The gates count as this many labels.
    gate_labels: float = 5.0
    #: The most weight of a model that is self-trained again, with the labels.
    retrained_share: float = 0.85
    #: Below this Brier skill on the source, that weight falls in proportion.
    clustered_skill: float = 0.67

    def unscaled(self) -> Settings:
        """Without roots and column scaling."""
        views = dict.fromkeys(replace(view, values="raw", scaled=False) for view in self.views)
        return replace(self, views=tuple(views))
