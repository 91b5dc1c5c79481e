import numpy as np
from numpy.testing import assert_array_equal

from domainbridge.numerics.chunks import map_rows
from domainbridge.steps.columns import FillMissing


def test_rows_are_copied_only_if_a_chunk_changes():
    rows, fill = np.ones((40_000, 2)), FillMissing(np.zeros(2))
    assert map_rows(fill, rows) is rows
    assert map_rows(lambda chunk: chunk[:, :1], rows).shape == (40_000, 1)
    rows[-1] = np.nan
    assert_array_equal(map_rows(fill, rows), np.nan_to_num(rows))
    assert np.isnan(rows[-1]).all()
