import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from domainbridge import SourceOnly, load, save
from domainbridge.encode.plan import plan_columns
from domainbridge.errors import InputError
from tests.tables import patients

SOURCE, TARGET = (patients(200, seed).drop(columns="label") for seed in (0, 1))
LABELS, TRUTH = (patients(200, seed)["label"] for seed in (0, 1))
RNG = np.random.default_rng(0)


def plan_with(source, target=None, name="extra"):
    tables = (
        SOURCE[["age"]].assign(**{name: source}),
        TARGET[["age"]].assign(**{name: source if target is None else target}),
    )
    return plan_columns([tables[0]], [tables[1]])


def test_each_column_gets_its_kind():
    plan = plan_columns([SOURCE], [TARGET])
    assert plan.numbers == ("age", "BodyWeight", "change")
    assert plan.categories == {"city": ("oslo", "são paulo", "zürich")}
    assert list(plan.text.vocabularies) == ["note"]
    assert plan.left_out == {"PatientId": "an identifier or row number", "seen": "a date or time"}
    assert plan.holds == ("category names", "a vocabulary")
    assert plan(TARGET).shape == (200, len(plan.feature_columns))


def test_a_row_is_read_alike_alone_and_under_other_spellings():
    plan = plan_columns([SOURCE], [TARGET])
    other = TARGET.iloc[[7], ::-1].astype(str).map(str.upper).rename(columns=str.lower).drop(columns="seen")
    assert_allclose(plan(other), plan(TARGET)[[7]], atol=1e-6)


def test_unseen_and_missing_categories_have_no_code():
    plan = plan_columns([SOURCE[["city"]]], [])
    assert_array_equal(plan(pd.DataFrame({"city": ["Lima", None, "Oslo"]})), [[np.nan], [np.nan], [0]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_a_numeric_frame_is_its_array(dtype):
    array = (np.random.default_rng(1).lognormal(size=(150, 300)) * np.logspace(0, 9, 300)).astype(dtype)
    array[:, 5] = 3
    matrix = plan_columns([pd.DataFrame(array[:75])], [pd.DataFrame(array[75:])])(pd.DataFrame(array))
    assert_array_equal(matrix, array)
    assert matrix.dtype == (np.float32 if dtype == np.float32 else np.float64)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", np.arange(200)),
        ("x", RNG.permutation(500)[:200]),
        ("x", np.arange(200) * 1000),
        ("x", [*map(str, range(199)), "199b"]),
        ("customer_id", RNG.integers(10**6, size=50).repeat(4)),
        ("Order No", RNG.choice(10**8, 200, replace=False)),
        ("x", [f"{number:08x}" for number in RNG.integers(2**32, size=200)]),
        ("x", [f"user.{number}@mail.example.org" for number in range(200)]),
        ("x", 1_700_000_000 + RNG.integers(10**7, size=200)),
        ("x", 20240101 + RNG.integers(28, size=200)),
        ("visit date", 45000 + RNG.integers(300, size=200)),
        ("x", pd.date_range("2024-01-01", periods=200, freq="7h", tz="UTC")),
        ("x", pd.date_range("2024-01-01", periods=200).strftime("%d %b %Y")),
        ("x", pd.date_range("2024-01-01", periods=5).repeat(40).strftime("%m/%d/%Y %H:%M")),
    ],
)
def test_bookkeeping_is_left_out(name, values):
    assert list(plan_with(values, name=name).left_out) == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", RNG.choice(10**6, 200, replace=False)),
        ("price", np.sort(RNG.choice(10**6, 200, replace=False))),
        ("salary", RNG.integers(35000, 50000, 200)),
        ("reaction time", RNG.integers(200, 900, 200)),
        ("lipid", RNG.integers(100, 300, 200)),
        ("number of rooms", RNG.integers(1, 9, 200)),
        ("year", RNG.integers(1950, 2020, 200)),
    ],
)
def test_measurements_are_kept(name, values):
    assert name in plan_with(values, name=name).numbers


def test_columns_that_only_name_the_domain_are_left_out():
    assert "year" in plan_with(2023, 2024, name="year").left_out
    assert "extra" in plan_with(*np.split(np.sort(RNG.choice(10**7, 400, replace=False)), 2)).left_out
    assert "extra" in plan_with(["a", "b"] * 100, ["c", "d"] * 100).left_out


def test_a_stray_word_among_numbers_names_its_cell():
    cells = SOURCE["change"].astype(str)
    with pytest.raises(InputError, match=r"column 'extra', row 17: 'approx 3' is not a number"):
        plan_with(cells.mask(cells.index == 17, "approx 3"))
    assert plan_with(["1", "2", "3", "4+"] * 50).categories == {"extra": ("1", "2", "3", "4+")}
    assert plan_with(pd.Categorical([10, 20] * 100)).categories == {"extra": ("10", "20")}


def test_numbers_with_units_are_not_taken_for_names():
    with pytest.raises(InputError, match="a number and a unit"):
        plan_with([f"{weight} kg" for weight in SOURCE["BodyWeight"]])


def test_short_titles_count_as_text_when_alone():
    titles = pd.DataFrame(
        {"title": [f"word{first} word{second}" for first, second in RNG.integers(60, size=(200, 2))]}
    )
    assert list(plan_columns([titles], []).text.vocabularies) == ["title"]
    assert "extra" in plan_with(titles["title"]).left_out


def test_infinity_and_a_missing_column_are_named():
    plan = plan_columns([SOURCE], [TARGET])
    with pytest.raises(InputError, match=r"'change', row 3.*infinite"):
        plan(TARGET.assign(change=TARGET["change"].mask(TARGET.index == 3, -np.inf)))
    with pytest.raises(InputError, match=r"no column 'change'.*'chnage'"):
        plan(TARGET.rename(columns={"change": "chnage"}))


def test_text_alone_is_word_counts():
    texts = pd.DataFrame(
        {"mail": ["Win, win a PRIZE today now", "prize for you to win", "see you at noon today"]}
    )
    plan = plan_columns([texts], [])
    assert plan.text.vocabularies == {"mail": ("prize", "today", "win", "you")}
    assert sparse.issparse(plan(texts))
    assert_array_equal(plan(texts).toarray(), [[1, 1, 2, 0], [1, 0, 1, 1], [0, 1, 0, 1]])


@pytest.mark.parametrize(
    ("signal", "noise"), [(["note"], ["age", "change"]), (["age", "BodyWeight"], ["note"])]
)
def test_neither_text_nor_numbers_drown_the_other(signal, noise):
    source, target = (
        table[signal].join(table[noise].iloc[::-1].reset_index(drop=True)) for table in (SOURCE, TARGET)
    )
    alone = SourceOnly().fit(source[signal], LABELS).score(target[signal], TRUTH)
    assert SourceOnly().fit(source, LABELS).score(target, TRUTH) > alone - 0.05 > 0.7


def test_the_plan_is_saved_with_the_model(tmp_path):
    model = SourceOnly().fit(SOURCE, LABELS, X_target=TARGET)
    assert "a vocabulary" in save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_proba(TARGET), model.predict_proba(TARGET))
