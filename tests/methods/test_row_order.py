import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from domainbridge import SourceOnly
from tests.toys import blobs


def stacked(*ids):
    """Domains of 100 rows, each further off than the last, under an index of their own."""
    toy, index = blobs(), 500 + np.arange(100 * len(ids))
    rows = np.vstack([toy.X_source + 3 * at for at in range(len(ids))])
    domains = pd.Series(np.repeat(ids, 100), index)
    return pd.DataFrame(rows, index), np.tile(toy.y_source, len(ids)), domains


def test_weights_find_their_rows_when_the_domains_come_in_another_order():
    X, y, domains = stacked(1, 2)
    weights = np.repeat([1.0, 0.01], 100)
    expected, found = (
        SourceOnly().fit(X, y, sample_domain=each, sample_weight=weights) for each in (domains, domains[::-1])
    )
    assert_array_equal(found.predict_proba(X), expected.predict_proba(X))


def test_novelty_finds_each_rows_target_by_the_index():
    X, y, domains = stacked(1, -1, -2)
    model = SourceOnly(target_labels="ignore").fit(X, y, sample_domain=domains)
    X, domains = X[100:], domains[100:]
    assert_array_equal(model.novelty(X, sample_domain=domains[::-1]), model.novelty(X, sample_domain=domains))
