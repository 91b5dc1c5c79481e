import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domainbridge.encode.cells import parse_number
from domainbridge.encode.names import find_columns, match_names, value_key
from domainbridge.encode.notation import Notation
from domainbridge.errors import InputError


def read_numbers(column, mark=""):
    return Notation(mark).shown_by({"x": column}).read("x", column)


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("12,34,567", ".", 1234567),
        ("1'234.5", ".", 1234.5),
        ("(12.5)", ".", -12.5),
        ("12.5-", ".", -12.5),
        ("\u221212.5", ".", -12.5),
        ("\uff11\uff12", ".", 12),
        ("-$1,200", ".", -1200),
        ("12,5 €", ",", 12.5),
        ("12%", ".", 0.12),
        ("1,5E+03", ",", 1500),
        (".5", ".", 0.5),
        ("\u20b91,200.50", ".", 1200.5),
        ("12,5 \u20bd", ",", 12.5),
        ("15:30", ".", 930),
        ("-01:02:03.5", ".", -3723.5),
        ("2 days, 0:00:01", ".", 172_801),
        ("12:05 AM", ".", 300),
        ("1:00:30pm", ".", 46_830),
        ("12:75", ".", None),
        ("TRUE", ".", 1),
        ("12,5", ".", None),
        ("1.2.3", ".", None),
        ("(12", ".", None),
        ("about 12", ".", None),
        ("e5", ".", None),
        ("+", ".", None),
    ],
)
def test_one_cell(cell, mark, value):
    assert parse_number(cell, mark) == value


@pytest.mark.parametrize("cell", ["", " ", "?", "N/A", "NULL", "-", "#DIV/0!", "nan"])
def test_missing_marks(cell):
    assert math.isnan(parse_number(cell, "."))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8), st.sampled_from([",.", ".,", " ,"]))
def test_a_column_shows_its_own_decimal_mark(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    values, words = read_numbers(pd.Series(cells))
    assert values.tolist() == [cent / 100 for cent in cents]
    assert not words.any()


def test_a_doubtful_comma_is_asked_about_and_not_guessed():
    column = pd.Series(["12", "1,234"], name="cost", index=[1, 2])
    with pytest.raises(InputError, match=r"'cost', row 2.*'1,234'.*--decimal"):
        read_numbers(column)
    assert read_numbers(column, ".")[0].tolist() == [12, 1234]
    assert read_numbers(column, ",")[0].tolist() == [12, 1.234]


def test_stored_numbers_beside_text_keep_their_value():
    values, _ = read_numbers(pd.Series([1.234, "12,5", None, 7], dtype=object))
    np.testing.assert_array_equal(values, [1.234, 12.5, np.nan, 7])


def test_spellings_of_one_value():
    assert len({value_key(cell) for cell in ["Zürich", " ZU\u0308RICH ", "zürich."]}) == 1
    assert len({value_key(cell) for cell in [-1, "-1", "-1.0", "\u22121"]}) == 1
    assert len({value_key(cell) for cell in ["1", "-1", "10", "1.5", "+", "-"]}) == 6


def test_names_that_are_the_same_number_match():
    assert match_names(["1000", "1002.5", "10"], ["10.0", "1002,50", "1e3", "100"]) == {
        "1000": 2,
        "1002.5": 1,
        "10": 0,
    }


def test_exact_names_are_matched_first():
    assert match_names(["a", "A", "Body Weight"], ["A", "body_weight ", "a"]) == {
        "a": 2,
        "A": 0,
        "Body Weight": 1,
    }
    with pytest.raises(InputError, match=r"new\.csv has no column 'weight'.*nearest name is 'wieght'"):
        find_columns(["age", "weight"], ["wieght", "age"], "new.csv")
