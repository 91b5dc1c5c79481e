import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from domainbridge.steps.kernels import draw_landmarks, median_gamma, nystrom_features

ROWS = np.random.default_rng(0).normal(size=(300, 3))


@pytest.mark.parametrize(("most", "error"), [(300, 1e-5), (100, 0.01)])
def test_nystrom_features_give_the_kernel(most, error):
    features = nystrom_features(draw_landmarks([ROWS[:200], ROWS[200:]], most), 0.2)(ROWS)
    assert np.abs(features @ features.T - rbf_kernel(ROWS, gamma=0.2)).mean() < error


def test_every_table_gives_a_landmark():
    assert_allclose(draw_landmarks([ROWS[:299], ROWS[299:]], 10)[-1], ROWS[-1])


def test_the_width_follows_the_scale_and_ignores_repeats():
    assert median_gamma(10 * ROWS) == pytest.approx(median_gamma(ROWS) / 100)
    assert median_gamma(np.array([[0.0]] * 20 + [[2.0]])) == 0.25
    assert median_gamma(np.ones((5, 2))) == 1
