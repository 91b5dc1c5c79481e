import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from domainbridge import CORAL
from domainbridge.errors import InputError
from domainbridge.io import delimited
from domainbridge.jobs.adapt import adapt_files
from domainbridge.jobs.options import FileOptions, TableOptions
from domainbridge.jobs.predict import predict_file
from tests.tables import numbers, patients, written

SOURCE, TARGET = patients(300), patients(500, seed=1)
OPTIONS = TableOptions(label="label", id=("PatientId",))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(SOURCE, "source.csv")
    written(TARGET, "target.csv")


def adapt(sources=("source.csv",), target="target.csv", options=OPTIONS, **settings):
    summary = adapt_files(sources, target, "out.csv", options, **{"method": "coral"} | settings)
    return summary, pd.read_csv("out.csv")


def test_files_give_what_dataframes_give():
    summary, lines = adapt()
    source, target = SOURCE.drop(columns="label"), TARGET.drop(columns="label")
    model = CORAL().fit(source, SOURCE["label"], X_target=target)
    assert list(lines) == ["row", "PatientId", "prediction", "confidence", "novelty"]
    assert lines["row"].tolist() == list(range(1, 501))
    assert lines["prediction"].tolist() == model.predict(target).tolist()
    np.testing.assert_allclose(lines["confidence"], model.predict_proba(target).max(axis=1), atol=1e-4)
    assert summary.to_dict()["accuracy"] == pytest.approx((lines["prediction"] == TARGET["label"]).mean())


@pytest.mark.parametrize("sources", [["source.csv"], ["source.csv", "more.csv"]])
def test_the_answer_key_never_reaches_the_fit(sources):
    written(patients(100, seed=2).iloc[:, ::-1], "more.csv")
    written(TARGET.assign(label=TARGET["label"].to_numpy()[::-1]), "wrong.csv")
    assert_frame_equal(adapt(sources)[1], adapt(sources, "wrong.csv")[1])


def test_given_labels_come_back_and_measure_nothing():
    opposite = np.where(TARGET["label"] == "sick", "well", "sick")[:40]
    written(pd.DataFrame({"row": range(1, 41), "label": opposite}), "filled.csv")
    written(TARGET.drop(columns="label"), "target.csv")
    summary, lines = adapt(options=TableOptions(label="label", labels="filled.csv"), report="report.html")
    assert lines["prediction"][:40].tolist() == opposite.tolist()
    assert (lines["confidence"][:40] == 1).all()
    assert (summary.trained_on_target_rows, summary.to_dict()["accuracy"]) == (40, None)


def test_a_saved_model_streams_to_the_same_file(monkeypatch):
    _, lines = adapt(save="model")
    written(TARGET.iloc[:, ::-1].rename(columns=str.upper), "new.csv", sep=";", decimal=",")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    steps = []
    predict_file("model", "new.csv", "again.csv", FileOptions(id=("patientid",)), progress=steps.append)
    assert len(steps) > 5
    assert_frame_equal(pd.read_csv("again.csv").set_axis(lines.columns, axis=1), lines)


@pytest.mark.parametrize("source_header", [True, False])
@pytest.mark.parametrize(("header", "dropped"), [(False, []), (False, ["label"]), (True, ["label"])])
def test_a_saved_model_reads_columns_by_position(source_header, header, dropped):
    order = ["age", "label", "change", "BodyWeight"]
    written(numbers()[order], "source.csv", header=source_header)
    written(numbers(seed=1)[order], "target.csv", header=source_header)
    _, lines = adapt(options=TableOptions(label="2"), save="model")
    predict_file(
        "model", written(numbers(seed=1)[order].drop(columns=dropped), "new.csv", header=header), "again.csv"
    )
    assert_frame_equal(pd.read_csv("again.csv"), lines)


def test_a_saved_model_keeps_svmlights_numbering(tmp_path):
    (tmp_path / "a.svm").write_text("1 0:1 1:5\n1 1:4 2:1\n-1 2:5\n-1 1:1 2:4\n" * 5)
    adapt(["a.svm"], "a.svm", TableOptions(), method="source-only", save="model")
    (tmp_path / "new.svm").write_text("0 1:5 99:7\n0 2:5\n")
    predict_file("model", "new.svm", "again.csv")
    assert pd.read_csv("again.csv")["prediction"].tolist() == [1, -1]


def test_different_columns_need_separate_projections():
    table = (
        numbers(200, seed=1).rename(columns={"age": "years", "change": "trend"}).drop(columns="BodyWeight")
    )
    written(table.assign(label=table["label"][:30]), "target.csv")
    settings = {"options": TableOptions(label="label"), "method": "rlcsl", "save": "model"}
    with pytest.raises(InputError, match="no columns 'age', 'BodyWeight'"):
        adapt(**settings)
    _, lines = adapt(parameters={"projections": "separate"}, **settings)
    assert (lines["prediction"] == table["label"])[30:].mean() > 0.65
    predict_file("model", "target.csv", "again.csv")
    assert_frame_equal(pd.read_csv("again.csv")[30:], lines[30:])
    for name, width in (("a.npz", 3), ("b.npz", 4)):
        np.savez(name, X=np.eye(10, width), y=np.arange(10) % 2)
    with pytest.raises(InputError, match=r"b\.npz has 4 columns, but a\.npz has 3"):
        adapt(["a.npz"], "b.npz", TableOptions())


def test_a_device_gives_the_same_predictions_and_a_model_for_files():
    pytest.importorskip("torch", reason="PyTorch is not installed")
    _, expected = adapt()
    assert_frame_equal(adapt(device="cpu:0", save="model")[1], expected, atol=2e-3)
    predict_file("model", "target.csv", "again.csv", FileOptions(id=("PatientId",)))
    assert_frame_equal(pd.read_csv("again.csv"), expected, atol=2e-3)
    with pytest.raises(InputError, match="Cannot use the device 'abacus'"):
        adapt(device="abacus")


def test_folders_of_parquet_files_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed", reason="Dask is not installed")
    tables = {
        "a": SOURCE.assign(label=SOURCE["label"].mask(SOURCE.index == 7)),
        "b": patients(90, 2),
        "c": TARGET.assign(city=TARGET["city"].mask(TARGET.index % 2 == 0, "Oslo")),
    }
    for name, table in tables.items():
        (tmp_path / name).mkdir()
        for at, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
            table.iloc[rows].to_parquet(f"{name}/part.{at}.parquet")
    in_memory, expected = adapt(["a", "b"], "c")
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**settings) as cluster:
        address = cluster.scheduler_address
        summary, lines = adapt(["a", "b"], "c", scheduler=address, save="model", report="report.html")
        with pytest.raises(InputError, match=r"source\.csv is neither"):
            adapt(scheduler=address)
    # The cluster learns its topics from other rows, which moves the cells that novelty is measured from.
    assert_frame_equal(lines.drop(columns="novelty"), expected.drop(columns="novelty"), atol=0.02)
    assert summary.to_dict()["accuracy"] == in_memory.to_dict()["accuracy"]
    moved = summary.to_dict()["moved_columns"]
    assert moved[0]["name"] == "city"
    assert moved[0] == in_memory.to_dict()["moved_columns"][0]
    predict_file("model", "c", "again.csv", FileOptions(id=("PatientId",)))
    assert_frame_equal(pd.read_csv("again.csv"), lines, atol=1e-3)


@pytest.mark.parametrize("word", ["threads", "processes", "sync", "", "8786", "scheduler.json"])
def test_a_scheduler_that_is_no_address_is_refused_before_dask_is_asked(word, monkeypatch):
    monkeypatch.setattr("domainbridge.jobs.cluster.import_extra", lambda *_: pytest.fail("it would connect"))
    with pytest.raises(InputError, match="takes the address of a Dask scheduler"):
        adapt(scheduler=word)
