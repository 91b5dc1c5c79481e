import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from domainbridge import check, diagnose, load
from domainbridge.cli import main
from domainbridge.io import delimited
from tests.streams import CENTRES, customers, few, prices, split

FORMAT_1 = Path(__file__).parents[1] / "store" / "models"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    for name, table in {"model": customers(), "number": prices()}.items():
        table.to_csv(source := folder / "source.csv", index=False)
        assert main(["train", str(source), "--label", "label", "--save", str(folder / f"{name}.npz")]) == 0
    source.unlink()
    return folder


@pytest.fixture(autouse=True)
def folder(trained, tmp_path, monkeypatch, capsys):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    customers(seed=1).to_csv("march.csv", index=False)
    customers(seed=2, shift=12).drop(columns="label").to_csv("april.csv", index=False)
    capsys.readouterr()


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main([*line.split(), "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return run


def test_predict_says_when_rows_have_drifted_and_measures_on_labels(run):
    calm, drifted = (run(f"predict model.npz {month}.csv -o {month}_out.csv") for month in ("march", "april"))
    assert (calm["drifted"], calm["notes"]) == (False, [])
    assert calm["accuracy"] == pytest.approx(
        (pd.read_csv("march_out.csv").prediction == customers(seed=1).label).mean()
    )
    assert (drifted["drifted"], drifted["accuracy"]) == (True, None)
    assert "calls (higher)" in drifted["notes"][0]


@pytest.mark.parametrize(
    ("model", "table", "note"),
    [
        ("model", customers().assign(label="keep"), "placeholder"),
        ("model", customers().assign(label=np.arange(300) % 3), "nothing is measured"),
        ("number", prices().assign(label=["refused", *range(299)]), "'refused' is not a number"),
    ],
)
def test_bad_labels_do_not_stop_predict(run, model, table, note):
    table.to_csv("batch.csv", index=False)
    said = run(f"predict {model}.npz batch.csv -o out.csv")
    assert said["labelled_rows"] == 0
    assert note in said["notes"][0]


def test_check_exits_1_on_drift_and_reports_each_file(run, capsys):
    assert run("check model.npz march.csv")["drifted"] is False
    march, april = run("check model.npz march.csv april.csv --report drift.html", 1)["batches"]
    assert (march["name"], march["drifted"], april["drifted"]) == ("march.csv", False, True)
    assert march["accuracy"] > 0.95 > 0.8 > april["estimated_accuracy"]
    assert april["moved_columns"][0]["name"] == "calls"
    assert "april.csv has drifted" in Path("drift.html").read_text()
    assert main(["check", "model.npz", "april.csv"]) == 1
    assert "calls (higher)" in capsys.readouterr().out
    run("check model.npz april.csv --tolerance 0.99")


def test_batches_by_a_column_come_in_time_order(run):
    days = {"2024-10-03": 5, "2024-09-30T23:00:00-05:00": 0, "2024-09-01": 0}
    table = pd.concat(
        customers(100, at, days[day]).assign(day=day, month=int(day[5:7])) for at, day in enumerate(days)
    )
    table.sample(frac=1, random_state=0).to_csv("all.csv", index=False)
    for option, names in {"month": ["9", "10"], "day --period month": ["2024-09", "2024-10"]}.items():
        batches = run(f"check model.npz all.csv --by {option}", 1)["batches"]
        assert [(each["name"], each["rows"], each["drifted"]) for each in batches] == list(
            zip(names, [200, 100], [False, True], strict=True)
        )
    assert "column 'plan', row 1" in run("check model.npz all.csv --by plan --period week", 2)
    customers(1100).assign(ticket=range(1100)).to_csv("all.csv", index=False)
    assert "over 1,000 batches" in run("check model.npz all.csv --by ticket", 2)


def test_users_text_stays_text_in_the_report(run):
    customers().assign(site="<b>north", plan="<script>x").to_csv("all.csv", index=False)
    run("check model.npz all.csv --by site --report drift.html", 1)
    page = Path("drift.html").read_text()
    assert "&lt;b&gt;north" in page
    assert "&lt;script&gt;x" in page
    assert "<script" not in page


def test_update_writes_a_model_that_predicts_as_it_did(run):
    said = run("update model.npz april.csv --save april.npz -o first.csv")
    assert (said["updated"], said["drifted"]) == (True, True)
    assert said["estimated_accuracy"] > said["previous_estimated_accuracy"]
    assert (pd.read_csv("first.csv").prediction == customers(seed=2).label).mean() > 0.95
    assert run("predict april.npz april.csv -o again.csv")["drifted"] is False
    assert Path("first.csv").read_bytes() == Path("again.csv").read_bytes()
    assert run("update april.npz april.csv --save same.npz")["updated"] is False


@pytest.mark.parametrize(("n_labels", "is_compared"), [(0, True), (30, False), (300, True)])
def test_an_estimate_that_saw_labels_is_not_set_beside_one_that_did_not(n_labels, is_compared, capsys):
    batch = customers(seed=2, shift=12)
    batch.assign(label=few(batch.label, n_labels)).to_csv("some.csv", index=False)
    assert main(["update", "model.npz", "some.csv", "--save", "new.npz"]) == 0
    assert ("Before the update" in " ".join(capsys.readouterr().out.split())) == is_compared


@pytest.mark.parametrize("outputs", ["--save model.npz", "-o april.csv", "--save x.csv -o x.csv", ""])
def test_update_never_writes_over_an_input(run, outputs):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run(f"update model.npz april.csv {outputs}", 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_label_column_is_scored_first_and_then_learned(run):
    table = customers(seed=3, classes=tuple(CENTRES))
    table.to_csv("may.csv", index=False)
    said = run("update model.npz may.csv --save may.npz -o out.csv")
    assert said["accuracy"] == pytest.approx((pd.read_csv("out.csv").prediction == table.label).mean())
    assert said["accuracy"] < 0.8 < 0.95 < load("may.npz").score(table, table.label)
    run("update model.npz may.csv --save scored.npz --target-labels score")
    assert "fraud" not in load("scored.npz").classes_


def test_labels_come_from_the_column_or_a_file_and_a_typo_is_refused(run):
    table = prices(seed=1, gain=2)
    table.assign(label=few(table.label, 20)).to_csv("some.csv", index=False)
    table.drop(columns="label").to_csv("none.csv", index=False)
    table[:20].assign(row=range(1, 21))[["row", "label"]].to_csv("labels.csv", index=False)
    assert run("update number.npz some.csv -o a.csv")["trained_on_target_rows"] == 20
    run("update number.npz none.csv --labels labels.csv -o b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert (pd.read_csv("a.csv").prediction - table.label).std() < 0.8
    customers().assign(label=["keep", "leeve", *[""] * 298]).to_csv("typo.csv", index=False)
    assert "row 2: the label 'leeve'" in run("update model.npz typo.csv -o c.csv", 2)


def test_matrices_are_trained_checked_and_updated(run):
    for name, table in {"source": customers(), "later": customers(seed=1, shift=12)}.items():
        np.savez(f"{name}.npz", X=table[["calls", "spend"]], y=pd.factorize(table.label, sort=True)[0])
    assert run("train source.npz --save plain.npz")["source_accuracy"] > 0.95
    said = run("update plain.npz later.npz --save new.npz --target-labels score")
    assert said["previous_accuracy"] < 0.7 < 0.95 < said["accuracy"]
    assert run("check new.npz later.npz")["batches"][0]["accuracy"] == said["accuracy"]


@pytest.mark.parametrize("command", ["check {} april.csv", "update {} april.csv --save new.npz"])
def test_a_file_of_format_1_says_what_it_lacks(run, command):
    shutil.copy(next(path for path in sorted(FORMAT_1.rglob("*auto*.npz"))), "old.npz")
    assert "format 1" in run(command.format("old.npz"), 2)


def test_check_measures_the_predictions_that_a_saved_threshold_gives(run):
    run("update model.npz march.csv --target-labels ignore --positive leave --threshold 0 --save eager.npz")
    predicted, checked = run("predict eager.npz march.csv -o out.csv"), run("check eager.npz march.csv")
    share = (customers(seed=1).label == "leave").mean()
    assert checked["batches"][0]["accuracy"] == predicted["accuracy"] == pytest.approx(share)


def test_python_follows_a_saved_threshold_as_the_commands_do(run):
    run(
        "update model.npz march.csv --target-labels ignore --positive leave --threshold 1e-4 --save eager.npz"
    )
    summary, model = run("predict eager.npz march.csv -o out.csv"), load("eager.npz")
    rows = pd.read_csv("march.csv")
    labels, written = rows.pop("label"), pd.read_csv("out.csv").prediction
    assert model.rule_ == {"positive": "leave", "threshold": 1e-4}
    assert model.predict(rows).tolist() == written.tolist()
    assert (written != model.classes_[model.predict_proba(rows).argmax(axis=1)]).any()
    assert model.score(rows, labels) == check(model, rows, labels).accuracy == summary["accuracy"]
    found = diagnose(model, *split(customers()), X_target=rows, answer_key=labels, full=False)
    assert found.measured.accuracy == summary["accuracy"]


def test_one_file_with_a_domain_column_gives_what_split_files_do(run, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(delimited, "_GLANCE_CHARACTERS", 100)
    target = customers(seed=2, shift=3).assign(label=None)
    parts = customers().assign(country="France"), target.assign(country=["Korea,South", "Peru"] * 150)
    pd.concat(parts).to_csv("all.csv", index=False)
    target.to_csv("target.csv", index=False)
    chosen = "--domain country --target Korea,South --target peru"
    trained = run(f"train all.csv --label label {chosen} --save own.npz")
    assert (trained["sources"][0]["rows"], list(trained["left_out"])) == (300, ["country"])
    assert trained["majority_share"] == customers().label.value_counts(normalize=True).max()
    for command in ("update", "predict"):
        run(f"{command} own.npz all.csv {chosen} -o one.csv")
        run(f"{command} model.npz target.csv -o two.csv")
        one, two = pd.read_csv("one.csv"), pd.read_csv("two.csv")
        pd.testing.assert_frame_equal(one, two.assign(row=two.row + 300))
    assert run(f"check own.npz all.csv {chosen}", 1)["batches"][0]["rows"] == 300
    assert "no row has 'Pero'" in run("update own.npz all.csv --domain country --target Pero -o a.csv", 2)
    assert "together" in run("update own.npz all.csv --domain country -o a.csv", 2)
