import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from domainbridge.cli import COMMANDS, main
from domainbridge.cli.options import parse_settings, parse_shares
from domainbridge.methods.catalogue import EVERY_METHOD
from tests.tables import numbers, patients, written

ADAPT = ["adapt", "source.csv", "target.csv", "--label", "label", "-o", "out.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(patients(), "source.csv")
    written(patients(seed=1), "target.csv")


def run_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    printed = capsys.readouterr()
    assert printed.err == ""
    return json.loads(printed.out)


def test_adapt_then_predict(capsys):
    summary = run_json(capsys, *ADAPT, "--save", "model", "--report", "report.html")
    assert (
        summary["accuracy"]
        == (pd.read_csv("out.csv")["prediction"] == patients(seed=1)["label"]).mean()
        > 0.8
    )
    low, high = summary["estimated_accuracy_range"]
    assert 0 <= low <= summary["estimated_accuracy"] <= high <= 1
    assert 0.5 < summary["source_only_accuracy"] <= 1
    assert (summary["target_labels"], list(summary["left_out"])) == ("score", ["PatientId", "seen"])
    again = run_json(capsys, "predict", "model", "target.csv", "-o", "again.csv")
    assert again["predicted_classes"] == summary["predicted_classes"]


def test_the_summary_says_what_was_left_out_hidden_and_saved(capsys):
    assert main([*ADAPT, "--save", "model"]) == 0
    printed = capsys.readouterr().out
    for phrase in ("seen: a date or time", "answer key", "a vocabulary", "Measured accuracy"):
        assert phrase in printed


def test_class_shares_move_the_predictions(capsys):
    written(numbers().drop(columns="BodyWeight"), "source.csv")
    few, many = (
        run_json(capsys, *ADAPT, "--class-shares", shares)["predicted_classes"]["sick"]
        for shares in ("SICK=10%,well=90%", "sick=0.9,well=0.1")
    )
    assert few < 30 < 50 < many


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["adapt", "source.csv", "-o", "out.csv"], "at least two files"),
        (["adapt", "source.csv", "gone.csv", "--label", "label", "-o", "out.csv"], "gone.csv does not exist"),
        ([*ADAPT[:-1], "target.csv"], "also an input"),
        ([*ADAPT[:-1], "out.xlsx"], "is a CSV file"),
        ([*ADAPT, "--save", "source.csv"], "also an input"),
        ([*ADAPT, "--report", "out.csv"], "two outputs"),
        ([*ADAPT, "--method", "rlcls"], "rlcsl"),
        ([*ADAPT, "--method", "pca", "--set", "n_components=-3"], "n_components"),
        ([*ADAPT, "--set", "ridge"], "NAME=VALUE"),
        ([*ADAPT, "--class-shares", "ill=0.5"], "'ill'"),
        ([*ADAPT, "--method", "pca", "--class-shares", "sick=0.5"], "takes no class shares"),
        ([*ADAPT, "--target-labels", "peek"], "peek"),
        ([*ADAPT, "--colour"], "--colour"),
        (["predict", "source.csv", "target.csv", "-o", "out.csv"], "not a domainbridge model"),
        (["adopt"], "adapt"),
    ],
)
def test_a_mistake_is_one_message_and_changes_nothing(arguments, message, tmp_path, capsys):
    (tmp_path / "out.csv").write_text("earlier")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_users_text_stays_text(capsys, tmp_path):
    names = {"sick": "=HYPERLINK(1)", "well": "[bold]\x1b[2J<script>"}
    for file, seed in (("source.csv", 0), ("target.csv", 1)):
        table = patients(seed=seed).replace({"label": names}).rename(columns={"seen": "[/red]\x1b]0;<img>"})
        written(table.assign(PatientId="@" + table["PatientId"]), file)
    assert main([*ADAPT, "--id", "PatientId", "--report", "report.html"]) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "report.html").read_text()
    assert "\x1b" not in printed
    assert r"[bold]\x1b[2J<script>" in printed
    assert r"[/red]\x1b]0;<img>" in printed
    assert "<script>" not in page
    assert "<img>" not in page
    lines = pd.read_csv("out.csv")
    assert set(lines["prediction"]) == {"'=HYPERLINK(1)", names["well"]}
    assert lines["PatientId"][0] == "'@10000"


def test_a_class_named_minus_one(capsys):
    for file, seed in (("source.csv", 0), ("more.csv", 2), ("target.csv", 1)):
        table = numbers(seed=seed)
        written(table.assign(label=np.where(table["label"] == "sick", 1, -1)), file)
    summary = run_json(capsys, "adapt", "more.csv", *ADAPT[1:], "--class-shares", "-1=0.5,1=0.5")
    assert set(pd.read_csv("out.csv", dtype=str)["prediction"]) == {"-1", "1"}
    assert (summary["accuracy_rows"], summary["trained_on_target_rows"]) == (80, 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_while_writing_leaves_the_earlier_output(stop, tmp_path, monkeypatch):
    (tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setattr("os.fsync", lambda _: signal.raise_signal(stop))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores SIGINT.
    try:
        assert main(ADAPT) == 130
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_write_that_the_system_cuts_short_leaves_the_earlier_output(tmp_path):
    resource = pytest.importorskip("resource", reason="needs a POSIX limit on file size")
    (tmp_path / "out.csv").write_text("earlier")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "domainbridge", *ADAPT, "--method", "source-only"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "Cannot write out.csv" in done.stderr
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 3


def test_help_imports_no_numerics():
    script = "import sys; from domainbridge.cli import main; main(['--help']); print('numpy' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(command in printed for command in COMMANDS)
    assert printed.endswith("False\n")


def test_methods(capsys):
    assert [each["name"] for each in run_json(capsys, "methods")] == [entry.name for entry in EVERY_METHOD]
    assert "n_components" in run_json(capsys, "methods", "RLCSL")["parameters"]
    assert main(["methods", "tca"]) == 0
    assert "n_components" in capsys.readouterr().out


def test_the_demo_gains_from_adapting_and_overwrites_only_itself(capsys, tmp_path):
    summary = run_json(capsys, "demo")
    assert summary["accuracy"] > summary["source_only_accuracy"] + 0.1
    assert main(["demo", "--method", "source-only"]) == 0
    assert "simulated" in capsys.readouterr().out
    assert main(["demo", "."]) == 2
    assert list(pd.read_csv("source.csv")) == list(patients())
    pd.read_csv("demo/target.csv").assign(label=None).to_csv("demo/target.csv", index=False)
    assert main(["demo"]) == 2
    assert pd.read_csv("demo/target.csv")["label"].isna().all()


def test_values_on_the_command_line():
    settings = ["n-components=20", "ridge=1e-2", "preprocess=None", "kernel=rbf", "sizes=[1, 2]", "on=True"]
    assert list(parse_settings(settings).values()) == [20, 0.01, None, "rbf", [1, 2], True]
    assert parse_shares(["a=25%,b=0.5", "c, d=0.25"]) == {"a": 0.25, "b": 0.5, "c, d": 0.25}
