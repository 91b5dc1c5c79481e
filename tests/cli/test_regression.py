"""A numeric label, from files to files."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from domainbridge import AutoRegressor
from domainbridge.cli import main
from tests.quantities import spectra

PROBLEM = spectra(width=40)
NAMES = [str(1100 + 2 * at) for at in range(40)]
SOURCE = pd.DataFrame(PROBLEM.X_source.round(4), columns=NAMES).assign(protein=PROBLEM.y_source.round(2))
TARGET = pd.DataFrame(PROBLEM.X_target.round(4), columns=NAMES)
TRUTH = PROBLEM.y_target.round(2)
FILES = ("lab.csv", "field.csv", "--label", "protein")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Write the two files, run a command on them, and return its JSON or, if it fails, its message."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, source=SOURCE, target=TARGET, **writing):
        source.to_csv("lab.csv", index=False, **writing)
        target.to_csv("field.csv", index=False, **writing)
        status, printed = main([*arguments, "--json"]), capsys.readouterr()
        return " ".join(printed.err.split()) if status else json.loads(printed.out)

    return command


def adapt(run, *options, **files):
    return run("adapt", *FILES, "-o", "out.csv", *options, **files)


def test_adapt_writes_what_python_predicts_and_predict_repeats_it(run):
    summary = adapt(
        run, "--save", "model.npz", "--report", "report.html", target=TARGET.assign(protein=TRUTH)
    )
    lines, model = (
        pd.read_csv("out.csv"),
        AutoRegressor().fit(SOURCE[NAMES], SOURCE["protein"], X_target=TARGET),
    )
    assert list(lines)[:4] == ["row", "prediction", "low", "high"]
    assert_allclose(lines["prediction"], model.predict(TARGET), atol=1e-3)
    assert_allclose(lines[["low", "high"]], model.predict_interval(TARGET), atol=1e-3)
    assert summary["rmse"] == pytest.approx(np.sqrt(np.mean((lines["prediction"] - TRUTH) ** 2)), abs=1e-3)
    assert summary["rmse"] < summary["source_only_rmse"] / 2
    assert run("predict", "model.npz", "field.csv", "-o", "again.csv")["rows"] == 60
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), lines)


@pytest.mark.parametrize(
    ("form", "writing"),
    [
        (float, {"sep": ";", "decimal": ","}),
        (lambda value: f"{value:.2f}".replace(".", ","), {}),
        ("{:.2f} g/kg".format, {}),
        (lambda value: f"{value:.2f} mg".replace(".", ","), {"sep": ";", "decimal": ","}),
        ("${:.2f}".format, {}),
    ],
    ids=["comma", "comma in the label alone", "unit", "unit and comma", "currency"],
)
def test_labels_as_people_write_them(run, form, writing):
    shown = np.where(np.arange(60) < 6, TRUTH, np.nan)
    source, target = (
        SOURCE.assign(protein=SOURCE["protein"].mask(SOURCE.index == 7)),
        TARGET.assign(protein=shown),
    )
    adapt(run, source=source, target=target)
    expected = pd.read_csv("out.csv")
    written = (
        each.assign(protein=each["protein"].map(form, na_action="ignore")) for each in (source, target)
    )
    summary = adapt(run, **dict(zip(("source", "target"), written, strict=True)), na_rep="n/a", **writing)
    assert (summary["trained_on_target_rows"], summary["sources"][0]["rows"]) == (6, 59)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)
    assert_allclose(expected["prediction"][:6], TRUTH[:6])


def test_a_label_that_is_no_number_names_its_cell(run):
    spoiled = SOURCE.assign(protein=SOURCE["protein"].astype(object).mask(SOURCE.index == 11, "<0.5"))
    assert "lab.csv, column 'protein', row 12: the label '<0.5' is not a number" in adapt(run, source=spoiled)
    target = TARGET.assign(protein=["", "4.2", "high", *[""] * 57])
    assert "field.csv, column 'protein', row 3: the label 'high'" in adapt(run, target=target)
    grams = SOURCE.assign(protein=[f"{value} {'g' if value < 5 else 'kg'}" for value in SOURCE["protein"]])
    assert "different units ('g', 'kg')" in adapt(run, source=grams)


def test_marks_for_no_label_and_a_wild_label(run):
    assert adapt(run, target=TARGET.assign(protein="unknown"))["target_labels"] == "none"
    assert adapt(run, target=TARGET.assign(protein=0))["target_labels"] == "placeholder"
    assert (
        adapt(run, target=TARGET.assign(protein=np.r_[TRUTH[:5], [-1] * 55]))["trained_on_target_rows"] == 5
    )
    wild = SOURCE.assign(protein=SOURCE["protein"].mask(SOURCE.index == 3, -999))
    summary = adapt(run, source=wild, target=TARGET.assign(protein=TRUTH))
    assert summary["wild_labels"] == 1
    assert summary["rmse"] < 0.35


def test_task_overrides_the_guess(run):
    whole = SOURCE.assign(protein=(3 * SOURCE["protein"]).round().astype(int))
    assert any(
        "--task regression" in note for note in adapt(run, "--method", "source-only", source=whole)["notes"]
    )
    for options in (["--task", "regression"], ["--number", "protein"], ["--method", "dipls"]):
        assert "rmse" in adapt(run, *options, source=whole)
    assert "accuracy" in adapt(run, "--task", "classification", "--method", "source-only")


def test_methods_and_options_that_need_classes_are_refused(run):
    assert (
        adapt(run, "--method", "coral", "--set", "regressor=trees", "--set", "ridge=2")["method"] == "coral"
    )
    assert "which jda does not do" in adapt(run, "--method", "jda")
    assert "probabilities is for classes" in adapt(run, "--probabilities")
    assert "--class-shares is for classes" in adapt(run, "--class-shares", "a=0.5,b=0.5")


def test_suggested_rows_mend_a_new_level_and_rank_the_methods(run):
    rows = run("suggest", *FILES, "--rows", "8", "-o", "ask.csv")["rows"]
    pd.read_csv("ask.csv").assign(protein=TRUTH[np.array(rows) - 1] + 3).to_csv("ask.csv", index=False)
    adapt(run, "--labels", "ask.csv")
    assert np.abs(pd.read_csv("out.csv")["prediction"] - TRUTH - 3).mean() < 0.25
    options = ("--labels", "ask.csv", "--methods", "auto,weighting", "--jobs", "1")
    estimates = [line["estimated_rmse"] for line in run("compare", *FILES, *options)["methods"]]
    assert 0.05 < estimates[0] <= estimates[1] <= estimates[2] < 0.5
    assert main(["compare", *FILES, *options]) == 0


def test_a_device_gives_the_same_predictions(run):
    pytest.importorskip("torch")
    adapt(run)
    expected = pd.read_csv("out.csv").iloc[:, :4]
    adapt(run, "--device", "cpu:0")
    assert_allclose(pd.read_csv("out.csv").iloc[:, :4], expected, atol=5e-3)


def test_a_cluster_gives_the_same_predictions(run):
    distributed = pytest.importorskip("distributed")
    target = TARGET.assign(protein=np.where(np.arange(60) < 12, TRUTH, np.nan))
    adapt(run, target=target)
    expected = pd.read_csv("out.csv").iloc[:, :4]
    SOURCE.to_parquet("lab.parquet", row_group_size=25)
    target.to_parquet("field.parquet", row_group_size=25)
    settings = {"n_workers": 1, "processes": False, "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster:
        options = "--label", "protein", "-o", "far.csv", "--scheduler", cluster.scheduler_address
        assert run("adapt", "lab.parquet", "field.parquet", *options)["trained_on_target_rows"] == 12
    assert_allclose(pd.read_csv("far.csv").iloc[:, :4], expected, atol=5e-3)


def test_a_code_for_not_measured_is_left_out_however_often_it_occurs(run):
    coded = SOURCE.assign(protein=SOURCE["protein"].mask(SOURCE.index < 12, -999))
    summary = adapt(run, source=coded, target=TARGET.assign(protein=TRUTH))
    assert summary["wild_labels"] == 12
    assert summary["rmse"] < 0.4


@pytest.mark.parametrize(
    ("form", "factor"),
    [("{:.2f} x10^9/L".format, 1), (lambda hours: f"{hours // 1:.0f}h {hours % 1 * 60:.0f}min", 3600)],
)
def test_labels_with_a_long_unit_or_as_a_time_span(run, form, factor):
    adapt(run, source=SOURCE.assign(protein=SOURCE["protein"].map(form)))
    assert np.abs(pd.read_csv("out.csv")["prediction"] / factor - TRUTH).mean() < 0.4
