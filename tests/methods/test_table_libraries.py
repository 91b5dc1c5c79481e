"""Tables and labels of every library give one answer, and rows keep their labels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler
from sklearn.svm import SVC

from domainbridge import CORAL, RLCSL, CroDomSc, SourceOnly, diagnose
from domainbridge.errors import InputError
from tests.tables import patients

SOURCE, TARGET = (patients(120, seed).drop(columns="label") for seed in (0, 1))
LABELS, TRUTH = (patients(120, seed)["label"] for seed in (0, 1))
NUMBERS = ["age", "BodyWeight", "change"]
RNG = np.random.default_rng(0)
Y = RNG.integers(4, size=200)
X, T = (np.eye(4)[Y] * 5 + RNG.normal(size=(200, 4)) for _ in range(2))


@pytest.fixture(params=["polars", "arrow"])
def convert(request):
    def arrow(given):
        return pa.chunked_array([pa.array(given)]) if given.ndim == 1 else pa.table(given)

    return arrow if request.param == "arrow" else pytest.importorskip("polars").from_pandas


def test_other_libraries_behave_as_pandas_does(convert):
    source, target = (
        table.assign(
            ward=pd.Categorical(table["city"].str[0]),
            code=(2**60 + table["age"].astype("Int64") % 3).mask(table.index == 4),
        )
        for table in (SOURCE, TARGET)
    )
    shown = TRUTH.where(TRUTH.index < 10)
    expected = CORAL().fit(source, LABELS, X_target=target, y_target=shown)
    model = CORAL().fit(
        convert(source), convert(LABELS), X_target=convert(target.iloc[:, ::-1]), y_target=convert(shown)
    )
    assert len(model.columns_.categories["code"]) == 3
    assert_allclose(
        model.predict_proba(convert(target.iloc[:, ::-1])), expected.predict_proba(target), atol=1e-6
    )
    assert model.score(convert(target), convert(TRUTH)) == expected.score(target, TRUTH)


@pytest.mark.parametrize("library", [None, "arrow"])
def test_stacked_whole_labels_with_gaps_come_back_whole(library):
    domains, table = np.repeat([1, -1], 200), pd.DataFrame(np.vstack([X, T])).add_prefix("x")
    labels = pd.Series(np.tile(Y + 2**60, 2), dtype="Int64").mask(domains < 0)
    table, labels = (pa.table(table), pa.chunked_array([pa.array(labels)])) if library else (table, labels)
    predicted = CORAL().fit(table, labels, sample_domain=domains).predict(table)
    assert predicted.dtype == np.int64
    assert (predicted[200:] == Y + 2**60).mean() > 0.95


def test_gaps_and_byte_orders_of_other_libraries_are_read():
    model, holed = SourceOnly().fit(X, Y.astype(">i4")), np.where(T > 6, np.nan, T)
    assert_array_equal(model.predict_proba(pd.DataFrame(holed).astype("Float64")), model.predict_proba(holed))


def test_labels_follow_a_pandas_index():
    source, target, labels, truth = (
        each.set_axis(each.index + 500) for each in (SOURCE, TARGET, LABELS, TRUTH)
    )
    few = truth.sample(20, random_state=0)
    expected = SourceOnly().fit(
        source, labels.to_numpy(), X_target=target, y_target=few.reindex(target.index).to_numpy()
    )
    model = SourceOnly().fit(source, labels[::-1], X_target=target, y_target=few)
    assert_array_equal(model.predict_proba(target), expected.predict_proba(target))
    assert model.score(target, truth[::-1]) == model.score(target, truth.to_numpy()) > 0.9


def test_an_index_that_may_be_made_up_is_asked_about():
    with pytest.raises(InputError, match=r"y\.loc\[table\.index\].*to_numpy"):
        SourceOnly().fit(SOURCE, LABELS[::-1])


def test_labels_stay_with_their_rows_through_a_dask_merge(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    table, keys = pd.DataFrame(X, columns=list("abcd")), np.arange(200)
    merged = dd.from_pandas(table.assign(key=keys), 6).merge(
        dd.from_pandas(pd.DataFrame({"key": keys, "y": Y}), 5)
    )
    expected = SourceOnly().fit(table, Y)
    assert expected.score(merged[list("abcd")], merged["y"]) == expected.score(table, Y)
    assert_allclose(
        SourceOnly().fit(merged[list("abcd")], merged["y"]).predict_proba(table),
        expected.predict_proba(table),
        atol=0.01,
    )
    dd.from_pandas(table.assign(y=Y), 12).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path)
    with pytest.raises(InputError, match="X_target has no rows"):
        CORAL().fit(table, Y, X_target=stored[stored["a"] > 99])
    model = SourceOnly().fit(narrow := stored[["a", "b"]], stored["y"])
    assert model.score(table, Y) == SourceOnly().fit(table[["a", "b"]], Y).score(table, Y)
    assert_array_equal(model.predict(narrow).compute(), model.predict(table))


@pytest.mark.parametrize("library", ["torch", "dask.array"])
def test_whole_numbers_past_single_precision_keep_their_value(library):
    large = (10 * X).astype(np.int64) + 10**9
    rows = pytest.importorskip(library).asarray(large)
    assert SourceOnly().fit(rows, Y).score(rows, Y) == SourceOnly().fit(large, Y).score(large, Y) > 0.95


def test_domains_may_be_on_different_devices_and_under_autocast():
    torch = pytest.importorskip("torch")
    expected = CORAL().fit(X, Y, X_target=T).predict_proba(T)
    source, target = torch.asarray(X).float(), torch.asarray(T).float()
    for pair in [(source, T), (X, target), (source, target.double()), (source, target)]:
        with torch.autocast("cpu", dtype=torch.bfloat16):
            found = CORAL().fit(pair[0], Y, X_target=pair[1]).predict_proba(target)
        assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("method", [RLCSL, CroDomSc])
def test_a_device_needs_no_double_precision(method):
    torch = pytest.importorskip("torch")

    class SinglePrecisionOnly(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if getattr(result := function(*args, **(kwargs or {})), "dtype", None) is torch.float64:
                raise TypeError("this device has no float64")
            return result

    source, target = torch.asarray(X).float(), torch.asarray(T).float()
    with SinglePrecisionOnly():
        assert method(max_iter=3).fit(source, Y, X_target=target).score(target, Y) > 0.95


@pytest.mark.parametrize("classes", [3, 4])
def test_one_against_one_scores_give_what_one_against_the_rest_gives(classes):
    pairs, rest = (
        SourceOnly(classifier=make_pipeline(SVC(decision_function_shape=shape)))
        .fit(X, Y % classes)
        .predict_proba(T)
        for shape in ("ovo", "ovr")
    )
    assert_allclose(pairs, rest)


def test_a_frozen_classifier_gets_what_it_was_trained_on(convert):
    columns = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), ["city"]))
    own = make_pipeline(columns, LogisticRegression()).fit(SOURCE, LABELS)
    model = SourceOnly(classifier=FrozenEstimator(own)).fit(SOURCE, LABELS)
    assert_allclose(model.predict_proba(convert(TARGET.iloc[:, ::-1])), own.predict_proba(TARGET))
    assert diagnose(model, SOURCE, LABELS, X_target=TARGET, answer_key=TRUTH).to_dict()[
        "accuracy"
    ] == own.score(TARGET, TRUTH)
    with pytest.raises(InputError, match="FrozenEstimator was not trained on"):
        CORAL(classifier=FrozenEstimator(own)).fit(SOURCE, LABELS, X_target=TARGET)


def test_a_model_of_polars_tables_is_handed_polars_tables():
    source, target = (pytest.importorskip("polars").from_pandas(table[NUMBERS]) for table in (SOURCE, TARGET))

    class Strict(LogisticRegression):
        def predict_proba(self, X):
            assert type(X) is type(source)
            return super().predict_proba(X)

    own = Strict(max_iter=1000).fit(source, LABELS)
    assert diagnose(own, source, LABELS, X_target=target, answer_key=TRUTH).to_dict()[
        "accuracy"
    ] == own.score(target, TRUTH)


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler, RobustScaler])
def test_a_target_that_misses_a_pipelines_scaler_is_noticed(scaler):
    source, target, steps = SOURCE[NUMBERS], TARGET[NUMBERS], [("scale", scaler()), ("adapt", CORAL())]
    with pytest.warns(UserWarning, match="transform_input"):
        Pipeline(steps).fit(source, LABELS, adapt__X_target=target)
    with config_context(enable_metadata_routing=True):
        steps[-1][1].set_fit_request(X_target=True)
        mended = Pipeline(steps, transform_input=["X_target"]).fit(source, LABELS, X_target=target)
        assert mended.score(target, TRUTH) > 0.75
