"""Feature replication."""

from __future__ import annotations

from collections.abc import Mapping

from domainbridge.data.task import Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.errors import InputError
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.numerics.maps import IDENTITY, RowMap
from domainbridge.steps.combining import Replicate


class FeatureReplication(RepresentationAdapter):
    """Feature replication (Daumé III, 2007), for a target with some labelled rows.

    Gives the classifier one copy of the columns that all domains share and one for each domain alone::

        source row x -> [x, x, 0]        target row x -> [x, 0, x]

    A penalised linear classifier then keeps what is common in the first block and corrects it in the others.
    Each further domain adds a block. Sparse rows stay sparse. With no target at all it fits the source alone.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
        "auto" is logistic regression.

    Notes
    -----
    Departures from the paper, and limits:

    - The target's labels are weighted, so that together they count about as much as the source's.

    Examples
    --------
    >>> from domainbridge import FeatureReplication
    >>> X, y = [[0, 1], [1, 1], [8, 9], [9, 8]], ["low", "low", "high", "high"]
    >>> target, known = [[3, 4], [12, 11], [4, 4], [11, 12]], ["low", "high", None, None]
    >>> FeatureReplication().fit(X, y, X_target=target, y_target=known).predict(target[2:]).tolist()
    ['low', 'high']
    """

    _needs = Needs(takes_sparse=True)
    _usual_classifier = "logistic"

    def _represent(self, task: Task) -> RowMap | Mapping[int, RowMap]:
        if not task.has_target:
            return IDENTITY
        if not len(task.known):
            raise InputError(
                "feature replication learns the target's own columns from labelled target rows, and there are "
                "none; label a few rows of each class, or choose another method"
            )
        return {domain.id: Replicate(own, len(task.each)) for own, domain in enumerate(task.each)}
