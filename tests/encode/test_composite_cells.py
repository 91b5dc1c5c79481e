"""Cells that are neither a plain number nor words, and still carry the signal."""

import uuid
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from domainbridge import CORAL, AutoRegressor, SourceOnly
from domainbridge.cli import main
from domainbridge.encode.plan import plan_columns
from domainbridge.errors import InputError, LeftOutWarning

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=300)
LABELS = np.where(VALUES > 0, "high", "low")
AMOUNTS = np.rint(1e5 * np.exp(VALUES))


def spelled(common, high, low, length):
    return ["".join(RNG.choice([*common, *(high if value > 0 else low)], length)) for value in VALUES]


SIGNALS = {
    "currency": [f"USD{amount:.0f}" for amount in AMOUNTS],
    "long unit": [f"{7 + value:.2f} x10^9/L" for value in VALUES],
    "pressure": [f"{130 + 15 * value:.0f}/{RNG.integers(60, 99)}" for value in VALUES],
    "pressure and unit": [f"{130 + 15 * value:.0f}/{RNG.integers(50, 110)} mmHg" for value in VALUES],
    "size": [f"{RNG.integers(9, 99)}x{100 + 20 * value:.0f}x5" for value in VALUES],
    "embedding": [str(np.array([RNG.normal(), value, 1.0])) for value in VALUES],
    "dna": spelled("ACGT", "GCGC", "ATAT", 60),
    "emoji": spelled("✨", "😀🎉👍🔥💯", "😡😢👎💔😤", 5),
    "tick": [1 if value > 0 else None for value in VALUES],
}


@pytest.mark.parametrize("kind", SIGNALS)
def test_the_signal_reaches_python_adapt_and_predict(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"cell": SIGNALS[kind], "noise": RNG.normal(size=300)})
    model = CORAL().fit(table[:200], LABELS[:200], X_target=table[200:])
    assert model.score(table[200:], LABELS[200:]) > 0.85
    assert model.predict(table[200:201]) == model.predict(table[200:])[0]
    table[:200].assign(y=LABELS[:200]).to_csv("old.csv", index=False)
    table[200:].to_csv("new.csv", index=False)
    table[200:203].rename(columns=str.upper).to_csv("few.csv", index=False)
    assert not main(
        ["adapt", "old.csv", "new.csv", "--label=y", "--method=source-only", "-o=a.csv", "--save=m.npz"]
    )
    assert not main(["predict", "m.npz", "few.csv", "-o=b.csv"])
    first, later = pd.read_csv("a.csv"), pd.read_csv("b.csv")
    assert np.mean(first["prediction"] == LABELS[200:]) > 0.85
    assert_allclose(later["confidence"], first["confidence"][:3], atol=1e-3)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (SIGNALS["currency"], AMOUNTS),
        ([f"{value:.6E}".replace("E", "D") for value in VALUES], VALUES),
        (
            [
                f"{amount:.0f}".translate({48 + digit: 0x660 + digit for digit in range(10)})
                for amount in AMOUNTS
            ],
            AMOUNTS,
        ),
        ([f"{value:.6f} ± 0.5".replace(".", ",") for value in VALUES], VALUES),
    ],
)
def test_numbers_come_through(cells, numbers):
    table = pd.DataFrame({"cell": cells})
    assert_allclose(plan_columns([table], [])(table)[:, 0], numbers, atol=1e-5)


def test_a_gap_fills_every_part_and_a_short_cell_is_named():
    table = pd.DataFrame({"bp": SIGNALS["pressure"]})
    plan = plan_columns([table], [])
    rows = plan(pd.DataFrame({"bp": ["120/80", "n/a", None, "110 / ?"]}))
    assert_array_equal(rows, [[120, 80], [np.nan] * 2, [np.nan] * 2, [110, np.nan]])
    with pytest.raises(InputError, match="'bp', row 1: '120' is not 2 numbers"):
        plan(pd.DataFrame({"bp": ["120/80", "120"]}))
    assert SourceOnly(column_kinds={"bp": "category"}).fit(table, LABELS).columns_.columns_used == ("bp",)


def test_flags_beside_measurements_make_no_category():
    table = pd.DataFrame({"k": [f"{5 + value:.2f}{' H' if value > 0.5 else ''}" for value in VALUES]})
    with pytest.raises(InputError, match="H' is not a number"):
        plan_columns([table], [])


def test_keys_and_dates_are_still_left_out():
    keys = {
        "uuid": [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in VALUES],
        "token": spelled("abcdefghijklmnopqrstuvwxyz", "", "", 12),
        "order": [f"ORDER_NUMBER_{number}" for number in RNG.choice(10**6, 300, replace=False)],
        "day": pd.date_range("2020-10-10", periods=300).strftime("%d/%m/%Y"),
    }
    assert list(plan_columns([pd.DataFrame({"x": VALUES, **keys})], []).left_out) == list(keys)


def test_a_count_with_a_scalers_quartiles_is_not_taken_for_scaled():
    source = np.c_[RNG.choice([0, 0, 0, 0, 0, 0, 1, 1, 1, 3], 300), 130 + 15 * VALUES]
    with warnings.catch_warnings(action="error"):
        CORAL().fit(source, LABELS, X_target=np.c_[np.zeros(300), source[:, 1]])


def test_a_label_that_was_left_in_the_table_is_not_relied_on():
    table = pd.DataFrame({"x": VALUES, "answer": LABELS, "amount": AMOUNTS})
    with pytest.warns(LeftOutWarning, match="'answer' .empty in the target., 'amount' .empty in the target"):
        model = CORAL().fit(table, LABELS, X_target=table.assign(answer="", amount=np.nan))
    assert model.columns_.columns_used == ("x",)
    ticks = pd.DataFrame({"tick": SIGNALS["tick"]})
    assert plan_columns([ticks], [ticks * np.nan]).columns_used == ("tick",)


def test_structs_and_wide_integers_of_polars_are_numbers():
    polars = pytest.importorskip("polars")
    table = polars.DataFrame({"a": VALUES, "b": AMOUNTS}).select(
        polars.struct("a").alias("s"), polars.col("b").cast(polars.Int128)
    )
    model = SourceOnly().fit(table, LABELS)
    assert_allclose(model.intakes_[0].read(table, "X", ""), np.c_[VALUES, AMOUNTS])


def test_what_lies_under_a_mask_is_not_read():
    hidden = np.arange(300) % 10 == 0
    rows, labels = (
        np.where(hidden, -999, VALUES)[:, None],
        np.ma.array(np.where(hidden, VALUES, 0), mask=~hidden),
    )
    masked = AutoRegressor().fit(
        np.ma.masked_equal(rows, -999), VALUES, X_target=VALUES[:, None], y_target=labels
    )
    plain = AutoRegressor().fit(
        np.where(rows == -999, np.nan, rows), VALUES, X_target=VALUES[:, None], y_target=labels.filled(np.nan)
    )
    assert_allclose(masked.predict([[0.5]]), plain.predict([[0.5]]))


@pytest.mark.parametrize(
    ("source", "target"),
    [(["Yes", "No"], [1, 0]), (["Y", "N"], [True, False]), (["male", "female"], ["M", "F"])],
)
def test_two_sites_may_spell_a_flag_differently(source, target):
    tables = [pd.DataFrame({"flag": np.where(VALUES > 0, *words)}) for words in (source, target)]
    plan = plan_columns(tables[:1], tables[1:])
    assert_array_equal(*map(plan, tables))


@pytest.mark.parametrize("code_page", ["cp874", "cp1251", "cp1250"])
def test_pounds_are_amounts_even_if_the_code_page_was_mistaken(code_page):
    table = pd.DataFrame({"pay": [f"£{amount:.0f}".encode("cp1252").decode(code_page) for amount in AMOUNTS]})
    assert_array_equal(plan_columns([table], [])(table)[:, 0], AMOUNTS)
