import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression, LogisticRegression

from domainbridge.data.task import Domain
from domainbridge.digest.column_blocks import Blocks
from domainbridge.digest.condensed import Condensed
from domainbridge.digest.drift import moved_columns
from domainbridge.encode.intake import Intake
from domainbridge.numerics.arrays import to_numpy
from domainbridge.store.parts import Encoder
from tests.toys import blobs, word_counts


def condense(rows, labels):
    n_classes = 0 if labels.dtype.kind == "f" else labels.max() + 1
    return Condensed.of(Domain(1, rows, labels), Blocks(Intake(rows.shape[1])), n_classes)


def draw(cells):
    drawn = cells.draw()
    return drawn.rows, drawn.labels


def test_stand_ins_keep_a_tables_marginals_gaps_and_categories():
    rng = np.random.default_rng(0)
    labels = (rng.random(3000) < 0.2).astype(int)
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(3000) < 0.25, np.nan, rng.normal(size=3000) + labels),
            "spent": rng.lognormal(size=3000) * (rng.random(3000) < 0.3),
            "plan": np.where(rng.random(3000) < 0.1 + 0.7 * labels, "gold", "basic"),
        }
    )
    intake = Intake.of_tables([frame], [])
    rows = intake.read(frame, "", "")
    drawn, drawn_labels = draw(Condensed.of(Domain(1, rows, labels), Blocks(intake), 2))
    assert drawn_labels.mean() == pytest.approx(labels.mean(), abs=0.005)
    assert np.isnan(drawn[:, 0]).mean() == pytest.approx(0.25, abs=0.03)
    assert (drawn[:, 1] == 0).mean() == pytest.approx(0.7, abs=0.05)
    assert drawn[:, 1].min() == 0
    for label in (0, 1):
        means = np.nanmean(drawn[drawn_labels == label], axis=0), np.nanmean(rows[labels == label], axis=0)
        np.testing.assert_allclose(*means, atol=0.12)


def test_stand_ins_keep_a_linear_relation_among_collinear_columns():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 5)) * [1, 0.3, 0.1, 0.03, 0.01]
    rows, labels = (
        factors @ rng.normal(size=(5, 300)) + 1e-4 * rng.normal(size=(200, 300)),
        100 * factors[:, 4],
    )
    drawn = draw(condense(rows[:120], labels[:120]))
    assert LinearRegression().fit(*drawn).score(rows[120:], labels[120:]) > 0.95


def test_stand_ins_for_words_teach_the_classes():
    toy = word_counts(rows=150)
    drawn, labels = draw(condense(sparse.csr_array(toy.X_source), toy.y_source))
    assert sparse.issparse(drawn)
    assert LogisticRegression().fit(drawn, labels).score(toy.X_target, toy.y_target) > 0.95


@pytest.mark.parametrize("trouble", ["plain", "wild row", "rare classes", "repeats", "lone full row"])
def test_no_row_can_be_read_from_the_cells(trouble):
    rng = np.random.default_rng(1)
    rows, labels = rng.normal(size=(80, 200)), np.arange(80) % 2
    if trouble == "wild row":
        rows[0] *= 1e6
    elif trouble == "rare classes":
        labels[:3] = [2, 3, 3]
    elif trouble == "repeats":
        rows, labels = (np.repeat(each, [500] + [10] * 79, axis=0) for each in (rows, labels))
    elif trouble == "lone full row":
        rows[1:, 40:] = np.nan
    cells = condense(rows, labels)
    assert cells.sizes.min() >= 10
    (writer := Encoder()).encode(cells)
    assert not any(np.isin(array, rows[0]).any() for array in writer.arrays.values())
    kept = np.vstack([cells.numbers.means, cells.numbers.axes, np.nan_to_num(cells.draw().rows)])
    assert np.nanmax(np.abs(1 - cdist(kept, np.nan_to_num(rows), "correlation"))) < 0.9


def test_two_digests_that_differ_by_a_row_do_not_give_it_away():
    rows, labels = np.random.default_rng(0).normal(size=(101, 300)), np.arange(101) % 2

    def total(rows, labels):
        drawn, drawn_labels = draw(condense(rows, labels))
        return drawn[drawn_labels == 0].sum(axis=0)

    relabelled = np.r_[labels[:100], 1]
    for other in (total(rows[:100], labels[:100]), total(rows, relabelled)):
        assert abs(np.corrcoef(total(rows, labels) - other, rows[100])[0, 1]) < 0.7


def test_rare_classes_keep_their_counts_and_too_few_rows_give_no_cells():
    toy = blobs(rows=200, classes=2)
    toy.y_source[:6] = 2
    assert (condense(toy.X_source, toy.y_source).draw().labels == 2).sum() >= 4
    assert condense(toy.X_source[:9], toy.y_source[:9]) is None
    assert condense(np.repeat(toy.X_source[:4], 30, axis=0), np.repeat(toy.y_source[:4], 30)) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_any_table_condenses_into_cells_of_ten_with_finite_stand_ins(seed):
    rng = np.random.default_rng(seed)
    count, width = rng.choice([10, 12, 19, 25, 90, 400]), rng.choice([1, 2, 7, 140, 2100])
    kinds = [
        lambda: rng.normal(size=count) * 10.0 ** rng.integers(-12, 13),
        lambda: rng.integers(2, size=count),
        lambda: np.full(count, rng.choice([0, 7.1, np.nan])),
        lambda: np.where(rng.random(count) < 0.8, np.nan, rng.lognormal(0, 5, count)),
        lambda: rng.poisson(0.05, count),
    ]
    chosen = [4] if width > 2000 else rng.choice(len(kinds), rng.integers(1, 4))
    rows = np.column_stack([kinds[rng.choice(chosen)]() for _ in range(width)]).astype(
        rng.choice(["f4", "f8"])
    )
    labels = rng.normal(size=count).round() if seed % 3 == 0 else rng.geometric(rng.uniform(0.05, 0.9), count)
    assert moved_columns(rows, rows, Intake(width)) == []
    if cells := condense(rows, labels):
        drawn = cells.draw()
        assert cells.sizes.min() >= 10
        assert drawn.rows.shape == (cells.sizes.sum(), width)
        assert not np.isinf(to_numpy(drawn.rows)).any()
        assert np.isfinite(drawn.labels).all()
    else:
        assert len(np.unique(np.nan_to_num(rows), axis=0)) <= 25
