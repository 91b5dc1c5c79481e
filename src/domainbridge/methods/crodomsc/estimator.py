"""CroDomSc as an estimator."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.crodomsc.coupling import couple, domain_contrast
from domainbridge.methods.crodomsc.solver import learn_codes
from domainbridge.methods.rules import NON_NEGATIVE, WHOLE, one_of
from domainbridge.numerics.arrays import Array, Rows, is_lazy, to_numpy
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.numerics.selection import gather_rows, stratified_indices
from domainbridge.steps.lasso import LassoCodes

_USUAL_ATOMS = 128
# Every row's code is kept between rounds, so a Dask array is sampled into main memory.
_LAZY_ROWS = 100_000


@with_parameters
class CroDomSc(RepresentationAdapter):
    """Cross-domain sparse coding.

    Learns one codebook for both domains, under which a class's codes lie together and the domains' mean
    codes agree, then trains a semi-supervised SVM on the codes. It is meant for a target with some labels.
    On its paper's benchmark it ties PCA before the same SVM. With rows scaled to a mean squared length
    of one, it minimises, over codes V and atoms U no longer than one::

        |X - V U|^2 + sparsity |V|_1 + cohesion sum_labelled |v_i - class mean|^2 + alignment |V' p|^2

    where p is the unit vector that contrasts the domains. A round costs two products of the data with
    `n_components` columns and one compiled sweep of coordinate descent.

    Parameters
    ----------
    n_components : int or "auto"
        The number of atoms (the paper's K). "auto" is 128, or the number of rows or columns if that is less.
    sparsity, cohesion, alignment : float
        The paper's alpha, beta and gamma, rescaled so that they do not depend on the number of rows.
    objective : "repaired" or "printed"
        The paper's label term also pushes classes apart, and has no minimum. "printed" uses it for as long
        as each code step is convex, and is an error otherwise.
    plain_iter : int
        Rounds of plain sparse coding to start from, as in the paper.
    max_iter, tol : int, float
        Stop after this many rounds, which is usual, or when a round gains less than this share.
    random_state : int
        Chooses the rows that the codebook starts from.
    classifier : str or scikit-learn classifier
        "auto" is "transductive_svm", which labels the unlabelled rows itself; "svm" does not.

    Attributes
    ----------
    codebook_ : ndarray of shape (n_components, n_prepared_features)
    codes_ : ndarray of shape (n_rows, n_components)
        The fitted codes, the source's first. They have absorbed their rows' labels, so train and score on
        `transform` instead. Not kept in a model file.
    history_, n_iter_, stop_reason_
        The objective after each round.
    """

    _needs = Needs(takes_sparse=True)
    _rules: ClassVar = {
        "cohesion": NON_NEGATIVE,
        "objective": one_of("repaired", "printed"),
        "plain_iter": WHOLE,
    }
    _saved = ("codebook_",)
    _usual_classifier = "transductive_svm"

    n_components: int | str = "auto"
    _: KW_ONLY
    sparsity: float = 0.05
    cohesion: float = 0.3
    alignment: float = 1.0
    objective: str = "repaired"
    plain_iter: int = 0
    max_iter: int = 20
    tol: float = 1e-4
    random_state: int = 0

    def _represent(self, task: Task) -> Mapping[int, RowMap]:
        sides = [_bounded(task.source, task.source_labels)]
        if task.has_target:
            sides.append(_bounded(task.target, task.target_labels))
        rows, labels = stack_rows([side[0] for side in sides]), np.concatenate([side[1] for side in sides])
        n_source, scale = len(sides[0][1]), mean_squared_length(rows) ** -0.5
        coupling = couple(
            labels,
            n_source,
            cohesion=self.cohesion,
            alignment=self.alignment,
            printed=self.objective == "printed",
        )
        size = min(_USUAL_ATOMS, *rows.shape) if isinstance(self.n_components, str) else self.n_components
        rows = rows * scale
        coding = self._record(
            learn_codes(
                rows,
                coupling,
                n_components=size,
                sparsity=float(self.sparsity),
                plain_iter=self.plain_iter,
                max_iter=self.max_iter,
                tol=self.tol,
                seed=self.random_state,
            )
        )
        self.codebook_, self.codes_ = coding.codebook, to_numpy(coding.codes)
        gap, gram = coupling.sums(coding.codes)[-1], self.codebook_ @ self.codebook_.T
        correlate = np.ascontiguousarray(scale * self.codebook_.T)

        # A new row is coded as one more unlabelled row of its domain, with all other codes held still.
        def coder(contrast: float) -> RowMap:
            pull = self.alignment * contrast
            lasso = LassoCodes(gram + pull * contrast * np.eye(size), float(self.sparsity))
            return chain(Linear(correlate, -pull * gap), lasso)

        return task.by_side(*map(coder, domain_contrast(n_source, len(labels) - n_source)))


def _bounded(rows: Rows, labels: Array) -> tuple[Rows, Array]:
    if not is_lazy(rows):
        return rows, labels
    chosen = stratified_indices(labels, _LAZY_ROWS)
    return gather_rows(rows, chosen), labels[chosen]
