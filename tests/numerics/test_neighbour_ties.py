import numpy as np
import pytest
from scipy import sparse

from domainbridge.steps.nearest import NearestScores


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("labels", [[1, 0, 0, 1], [0, 0, 1, 1]])
def test_the_first_of_identical_rows_wins(store, labels):
    rows = store([[1.0, 2.0], [2.0, 1.0], [1.0, 2.0], [0.0, 9.0]])
    assert NearestScores.of(rows, np.array(labels), 2)(rows).argmax(axis=1).tolist() == [
        labels[0],
        0,
        labels[0],
        1,
    ]
