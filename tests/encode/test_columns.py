import uuid
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from domainbridge import SourceOnly, load, save
from domainbridge.encode.plan import plan_columns
from domainbridge.errors import InputError, LeftOutWarning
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
    assert plan.categories == {"city": ("oslo", "zürich", "são paulo")}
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
        ("x", 2**60 + RNG.permutation(200)),
        ("x", [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in range(200)]),
        ("x", [f"INV-{2025 + number // 100}-{number // 20:02}-{number:04}" for number in range(200)]),
        ("x", [f"Order {number}" for number in range(200)]),
        ("x", [f"{number:08x}" for number in RNG.integers(2**32, size=200)]),
        ("x", [f"user.{number}@mail.example.org" for number in range(200)]),
        ("x", 20240101 + RNG.integers(28, size=200)),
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
        ("salary per year", 45000 + RNG.integers(300, size=200)),
        ("Number of reads", RNG.choice(10**8, 200, replace=False)),
        ("bytes", 1_700_000_000 + RNG.integers(10**7, size=200)),
        ("items per id", RNG.integers(50, size=200)),
        ("year", RNG.integers(1950, 2020, 200)),
    ],
)
def test_measurements_are_kept(name, values):
    assert name in plan_with(values, name=name).numbers


def test_columns_that_only_name_the_domain_are_left_out():
    assert "year" in plan_with(2023, 2024, name="year").left_out
    assert "extra" in plan_with(*np.split(np.sort(RNG.choice(10**7, 400, replace=False)), 2)).left_out
    assert "extra" in plan_with(*(start + RNG.integers(10**7, size=200) for start in (1.6e9, 1.7e9))).left_out
    assert "extra" in plan_with(["a", "b"] * 100, ["c", "d"] * 100).left_out


def test_a_stray_word_among_numbers_names_its_cell():
    cells = SOURCE["change"].astype(str)
    with pytest.raises(InputError, match=r"column 'extra', row 17: 'approx 3' is not a number"):
        plan_with(cells.mask(cells.index == 17, "approx 3"))
    assert plan_with(["1", "2", "3", "4+"] * 50).categories == {"extra": ("1", "2", "3", "4+")}
    assert plan_with(pd.Categorical([10, 20] * 100)).categories == {"extra": ("10", "20")}


def test_without_a_target_times_are_told_from_measurements_by_their_spread():
    table = pd.DataFrame(
        {"a": 1.6e9 + RNG.integers(10**7, size=200), "b": RNG.normal(1.6e9, 10**7, 200).round()}
    )
    assert list(plan_columns([table], []).left_out) == ["a"]


def test_a_measurement_in_other_units_is_kept():
    price = np.sort(RNG.integers(100, 900, 200))
    assert "extra" in plan_with(price, 100 * price).numbers
    assert "extra" in plan_with(RNG.permutation(price), RNG.permutation(price) + 1000).numbers


@pytest.mark.parametrize(
    "form",
    [
        "\u20b9{:,.2f}",
        "USD {:.2f}",
        "EUR{:.2f}",
        "R{:.2f}",
        "${:.2f}/hr",
        "R$ {:,.2f}",
        "Rs. {:.2f}",
        "{:.2f} kr",
        "{:.2f}kg",
        "{:,.2f} m/s",
    ],
)
def test_amounts_keep_their_value_in_any_currency_or_unit(form):
    cells = [form.format(weight) for weight in SOURCE["BodyWeight"]]
    plan, table = plan_with(cells), SOURCE.assign(extra=cells)
    assert_array_equal(plan(table)[:, 1], SOURCE["BodyWeight"])
    assert plan(table[:1].assign(extra="1234.5"))[0, 1] == 1234.5


@pytest.mark.parametrize("form", ["{:.0f}h {:.0f}m", "PT{:.0f}H{:.0f}M", "{:.0f} hr {:.0f} min"])
def test_durations_in_words_are_seconds(form):
    minutes = RNG.integers(60, 600, 200)
    cells = [form.format(*divmod(each, 60)) for each in minutes]
    assert_array_equal(plan_with(cells)(SOURCE.assign(extra=cells))[:, 1], 60 * minutes)


def test_a_date_that_is_declared_a_number_counts_seconds():
    for table in (SOURCE, SOURCE.assign(seen=pd.to_datetime(SOURCE["seen"]))):
        plan = SourceOnly(column_kinds={"seen": "number"}).fit(table, LABELS).columns_
        assert plan(table[:2])[:, 0].tolist() == [1_577_836_800, 1_577_923_200]


def test_vectors_in_cells_are_spread_over_columns():
    vectors = SOURCE[["age", "change"]].to_numpy(float)
    table = pd.DataFrame({"embedding": [None, *vectors[1:]], "city": SOURCE["city"]})
    plan = SourceOnly().fit(table, LABELS).columns_
    assert plan.numbers == ("embedding[0]", "embedding[1]")
    assert_array_equal(plan(table)[:, :2], [[np.nan, np.nan], *vectors[1:]])


def test_another_unit_is_never_read_as_the_same():
    weights = [f"{weight} kg" for weight in SOURCE["BodyWeight"]]
    with pytest.raises(InputError, match="'300 g' is not a number"):
        plan_with(weights)(SOURCE.assign(extra="300 g"))
    with pytest.raises(InputError, match="different units"):
        plan_with([*weights[:100], *(cell.replace("kg", "g") for cell in weights[100:])])


@pytest.mark.parametrize(
    "write",
    [
        lambda spans: spans,
        lambda spans: spans.astype(str),
        lambda spans: [str(span) for span in spans.to_pytimedelta()],
    ],
)
def test_durations_are_seconds(write):
    seconds = RNG.integers(10**5, size=200)
    cells = write(pd.to_timedelta(seconds, "s"))
    assert_array_equal(plan_with(cells)(SOURCE.assign(extra=cells))[:, 1], seconds)


@pytest.mark.parametrize(
    "values",
    [
        ["02139", "60091", "10001", "02140"],
        [*map(str, range(400, 440)), "250.01", "250.1", "V57"],
        [2**60, 2**60 + 1, 2**60 + 2],
        ["NA", "DE", "FR", "ZA"],
        ["Na", "K", "Cl"],
        ["na", "de", "fr"],
        ["2.2.10", "2.3.11", "3.1.10"],
        [f"Ward {number}" for number in range(40)],
    ],
)
def test_each_code_is_a_category_of_its_own(values):
    codes = plan_with(np.resize(values, 200))(SOURCE[: len(values)].assign(extra=values))[:, 1]
    assert sorted(codes) == list(range(len(values)))


@pytest.mark.parametrize(
    "values", [["NA", "Oslo", "Lima"], ["NA", "YES", "NO"], ["nan", "cat", "dog"], ["NA", "M", "F"]]
)
def test_a_mark_among_other_words_is_missing(values):
    assert len(plan_with(np.resize(values, 200)).categories["extra"]) == 2


@pytest.mark.parametrize(
    ("words", "count", "gap", "dtype"),
    [("latin", 2, " ", str), ("latin", 2, ";", object), ("latin", 12, " ", "category"), ("kana", 8, "", str)],
)
def test_text_of_any_length_or_dtype_is_learned_from(words, count, gap, dtype):
    rng, letters = np.random.default_rng(0), (97, 123, 6) if words == "latin" else (0xFF71, 0xFF9D, 3)
    vocabulary = np.array(["".join(map(chr, rng.integers(*letters))) for _ in range(200)])
    y = rng.integers(2, size=1200)
    text = [gap.join(vocabulary[rng.integers(100, size=count) + 100 * label]) for label in y]
    table = pd.DataFrame({"text": pd.Series(text, dtype=dtype), "n": rng.normal(size=1200)})
    model = SourceOnly().fit(table[:600], y[:600])
    assert list(model.columns_.text.vocabularies) == ["text"]
    assert model.score(table[600:], y[600:]) > 0.85


def test_thousands_of_values_keep_their_codes_and_few_get_an_indicator():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {f"k{at}": rng.integers(size, size=20_000) for at, size in enumerate([3000, 3, *[300] * 8])}
    )
    plan = plan_columns([table := "v" + table.astype(str)], [])
    counts = table["k0"].value_counts()
    assert set(plan.categories["k0"]) == set(counts[counts > 1].index)
    assert counts[list(plan.categories["k0"])].is_monotonic_decreasing
    assert plan.indicators[1] == 3
    assert 900 < sum(plan.indicators) < 1050
    assert plan(table).shape == (20_000, 10)


def test_a_few_rows_are_read_as_they_are_among_many():
    def table(rows):
        return rows.assign(
            cost=[f"{weight:,.2f} EUR".translate(str.maketrans(",.", ".,")) for weight in rows["BodyWeight"]],
            age=rows["age"].astype("Int64").mask(rows.index % 3 == 0),
            city=rows["city"].mask(rows.index % 4 == 0),
            note=rows["note"].mask(rows.index % 5 == 0),
            ward=pd.Categorical(rows["age"] // 10),
            flag=rows["change"] > 0,
            wait=pd.to_timedelta(rows["age"], "s"),
        )

    for columns in (table(SOURCE).columns, table(SOURCE).columns[:-1]):
        plan, target = plan_columns([table(SOURCE)[columns]], []), table(TARGET)
        assert_allclose(
            np.vstack([plan(target[at : at + 1]) for at in range(20)]), plan(target)[:20], atol=1e-6
        )


def test_the_fits_decimal_mark_holds_until_a_table_clearly_shows_another():
    german = pd.DataFrame({"amount": ["1.234", "567", "2.000"] * 9, "fee": ["0", "1,5", "2,25"] * 9})
    plan = plan_columns([german], [])
    assert_array_equal(plan(german[:1]), [[1234, 0]])
    english = pd.DataFrame({"amount": ["1,234"] * 20, "fee": ["1.5"] * 20})
    assert_array_equal(plan(english)[0], [1234, 1.5])
    with pytest.raises(InputError, match=r"row 19: '2\.5' has another decimal mark"):
        plan(pd.DataFrame({"amount": ["1.234"] * 19 + ["2.5"], "fee": "0"}))
    plan = plan_columns([german[["amount"]]], [])
    assert plan(pd.DataFrame({"amount": ["1.234"]}))[0, 0] == 1.234


def test_python_users_learn_what_is_left_out_and_can_overrule_it():
    with pytest.warns(LeftOutWarning, match=r"'PatientId' \(an identifier.*'seen'.*column_kinds"):
        SourceOnly().fit(SOURCE, LABELS)
    kinds = {"PatientId": "number", "seen": "ignore", "age": "category", "city": "text"}
    with warnings.catch_warnings(action="error"):
        plan = SourceOnly(column_kinds=kinds).fit(SOURCE, LABELS).columns_
    assert plan.numbers == ("PatientId", "BodyWeight", "change")
    assert (list(plan.categories), list(plan.text.vocabularies)) == (["age"], ["city", "note"])
    with pytest.raises(InputError, match=r"no column 'agee'.*'age'"):
        SourceOnly(column_kinds={"agee": "number"}).fit(SOURCE, LABELS)


@pytest.mark.parametrize("twins", [["age", "age"], ["AGE", "Age "]])
def test_two_columns_of_one_name_are_refused_at_prediction(twins):
    with pytest.raises(InputError, match="more than one column named 'age'"):
        plan_columns([SOURCE[["age"]]], [])(pd.DataFrame([[1, 2]], columns=twins))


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
