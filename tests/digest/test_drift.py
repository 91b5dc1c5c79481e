import numpy as np
import pandas as pd
import pytest
from scipy import stats

from domainbridge.digest.column_blocks import Blocks
from domainbridge.digest.drift import TOLERANCE, measure_drift, moved_columns
from domainbridge.digest.profile import Profile
from domainbridge.encode.intake import Intake
from tests.toys import word_counts


def table(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "spent": rng.exponential(size=rows) * (rng.random(rows) < 0.3),
            "member": (rng.random(rows) < 0.98).astype(float),
            "plan": rng.choice(["basic", "plus", "gold"], rows, p=[0.6, 0.3, 0.1]),
        }
    )


def moved(old, new):
    intake = Intake.of_tables([old], [old])
    return moved_columns(intake.read(old, "old", ""), intake.read(new, "new", ""), intake)


@pytest.mark.parametrize(
    ("name", "cells", "change"),
    [
        ("x", lambda rows: rows.x + 1, "higher"),
        ("x", lambda rows: rows.x - 1, "lower"),
        ("x", lambda rows: rows.x * 3, "more spread out"),
        ("x", lambda rows: rows.x / 3, "less spread out"),
        ("x", lambda rows: np.nan, "empty"),
        ("x", lambda rows: rows.x.where(rows.index % 3 > 0), "more often missing"),
        ("spent", lambda rows: 0.0, "lower"),
        ("member", lambda rows: rows.index % 2.0, "lower"),
        ("plan", lambda rows: "gold", "another mix of values"),
        ("plan", lambda rows: rows.plan.str[0], "more often missing or unknown"),
    ],
)
def test_a_change_is_named_and_nothing_else(name, cells, change):
    (found,) = moved(table(1000, 0), table(800, 1).assign(**{name: cells}))
    assert (found.name, found.change) == (name, change)
    assert found.distance > TOLERANCE


@pytest.mark.parametrize("shift", [0.3, 0.8, 2])
def test_the_distance_is_kolmogorov_and_smirnovs(shift):
    old, new = table(3000, 0), table(3000, 1).assign(x=lambda rows: rows.x + shift)
    assert moved(old, new)[0].distance == pytest.approx(stats.ks_2samp(old.x, new.x).statistic, abs=0.03)


@pytest.mark.parametrize(("rows", "width"), [(15, 3), (200, 60), (1000, 300)])
def test_rows_drawn_alike_hardly_ever_move(rows, width):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(4, width))

    def draw():
        return rng.normal(size=(rows, 4)) @ mixing + rng.normal(size=(rows, width))

    assert sum(bool(moved_columns(draw(), draw(), Intake(width))) for _ in range(50)) <= 1


def test_many_small_moves_are_seen_together():
    old, new = np.random.default_rng(0).normal(size=(2, 150, 400))
    (found,) = moved_columns(old, new + 0.18, Intake(400))
    assert found.name == "all columns together"
    assert found.distance > TOLERANCE


def test_words_move_alike_in_sparse_and_dense_tables():
    toy, intake = word_counts(), Intake(3000)
    old, new = (intake.read(rows.tocsr(), "", "") for rows in (toy.X_source, toy.X_target))
    assert moved_columns(old, new, intake) == moved_columns(old.toarray(), new.toarray(), intake) != []
    assert moved_columns(old[:45], old[45:], intake) == []


def test_a_risk_that_triples_is_drift_though_no_column_moved():
    rng, intake = np.random.default_rng(0), Intake(1)
    rows = rng.normal(size=(2000, 1))
    profile = Profile.of(rows, np.array([[0.97, 0.03]]), Blocks(intake))
    drift = measure_drift(profile, profile.bins.count(rows, np.array([[0.91, 0.09]])), intake, 2)
    assert drift.columns == []
    assert drift.size > TOLERANCE
