import json
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeClassifier

from domainbridge import RLCSL, AutoAdapter, InputError, SourceOnly, load, save
from domainbridge.store import model_file
from tests.toys import blobs

TOY = blobs()
MODEL = RLCSL().fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.fixture
def saved(tmp_path):
    save(MODEL, tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change_header=lambda header: None, **replaced):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change_header(header)
    arrays |= {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **replaced}
    with path.open("wb") as file:
        np.savez(file, **arrays)


@seeded
@given(
    st.lists(st.text(), min_size=3, max_size=3, unique=True).map(lambda names: np.array(names, dtype=object))
    | st.lists(st.integers(-(2**63), 2**63 - 1), min_size=3, max_size=3, unique=True).map(np.array)
)
def test_any_class_names_come_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names"
    model = SourceOnly(classifier="ridge").fit(TOY.X_source, names[TOY.y_source])
    save(model, path)
    assert_array_equal(load(path).predict(TOY.X_source), names[TOY.y_source], strict=True)


def test_parameters_columns_and_results_come_back(tmp_path):
    frame = pd.DataFrame(TOY.X_source, columns=list("abcdef")).assign(
        kind=np.array(["x", "y"])[TOY.y_source % 2]
    )
    model = RLCSL(2, noise=None, ridge=np.float32(2)).fit(frame, TOY.y_source)
    assert "category names" in save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.W_, model.W_)
    assert_array_equal(loaded.history_, model.history_)
    assert_array_equal(loaded.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(frame))


@seeded
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_changed_or_cut_file_is_refused_or_harmless(tmp_path_factory, where, flip):
    path = tmp_path_factory.getbasetemp() / "damaged"
    save(MODEL, path)
    content = bytearray(path.read_bytes())
    position = int(where * len(content))
    content[position] ^= flip
    path.write_bytes(content if flip else content[:position])
    try:
        loaded = load(path)
    except InputError as error:
        assert str(path) in str(error)
    else:  # the byte was one that a zip reader ignores
        assert_array_equal(loaded.predict_proba(TOY.X_target), MODEL.predict_proba(TOY.X_target))


def test_missing_newer_and_inconsistent_files(saved):
    with pytest.raises(InputError, match="No such file"):
        load(saved.with_name("absent"))
    rewrite(saved, array0=np.arange(7))
    with pytest.raises(InputError, match="damaged"):
        load(saved)
    rewrite(saved, lambda header: header.update(version=model_file.VERSION + 1))
    with pytest.raises(InputError, match="newer domainbridge"):
        load(saved)


def test_a_file_that_expands_past_the_limit(saved, monkeypatch):
    monkeypatch.setattr(model_file, "MOST_BYTES", 2**20)
    with zipfile.ZipFile(saved, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.npy", bytes(2**21))
    assert saved.stat().st_size < 2**16
    with pytest.raises(InputError, match="expands past the limit"):
        load(saved)


def test_loading_runs_no_code(saved, tmp_path):
    marker = str(tmp_path / "ran")

    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (marker,)

    rewrite(saved, array0=np.array([MakesAFolder()], dtype=object))
    with pytest.raises(InputError, match="damaged"):
        load(saved)
    save(MODEL, saved)
    rewrite(
        saved,
        lambda header: header["state"].update(outcome={"part": "os.mkdir", "fields": {"path": marker}}),
    )
    with pytest.raises(InputError, match="damaged"):
        load(saved)
    assert not (tmp_path / "ran").exists()


def test_rows_are_declared_and_never_raw(saved):
    def nearest(**parameters):
        return SourceOnly(classifier="nearest", **parameters).fit(TOY.X_source, TOY.y_source)

    assert save(MODEL, saved) == ()
    assert save(nearest(), saved) == ("scaled or projected training rows",)
    before = saved.read_bytes()
    with pytest.raises(InputError, match="never holds raw rows"):
        save(nearest(preprocess=None), saved)
    with pytest.raises(InputError, match="cannot be saved"):
        save(SourceOnly(classifier=DecisionTreeClassifier()).fit(TOY.X_source, TOY.y_source), saved)
    assert saved.read_bytes() == before


def test_class_shares_counted_by_pandas_can_be_saved(tmp_path):
    task = blobs()
    shares = pd.Series(task.y_source).value_counts(normalize=True)
    model = AutoAdapter(class_shares=shares).fit(task.X_source, task.y_source, X_target=task.X_target)
    save(model, tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").class_shares == shares.to_dict()
