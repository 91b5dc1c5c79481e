import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from domainbridge.cli import main
from domainbridge.errors import InputError
from domainbridge.jobs.label_cells import Spellings
from domainbridge.jobs.new_classes import with_new_classes
from tests.toys import blobs

TOY = blobs(separation=2)
NAMES = np.array(["-1", "=cat", "dog"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command on a source and an unlabelled target; return its status and what it printed."""
    monkeypatch.chdir(tmp_path)
    source, target = (pd.DataFrame(X).add_prefix("x") for X in (TOY.X_source, TOY.X_target))
    source.assign(kind=NAMES[TOY.y_source]).to_csv("source.csv", index=False)
    target.assign(code=[f"=A{row}" for row in range(1, 81)]).to_csv("target.csv", index=False)

    def run(command, arguments):
        status = main(
            f"{command} source.csv target.csv --label kind --id code --method coral {arguments}".split()
        )
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


def fill_in(path):
    sheet = pd.read_csv(path, dtype={"kind": str})
    sheet["kind"] = sheet["kind"].fillna(pd.Series(NAMES[TOY.y_target[sheet["row"] - 1]]))
    sheet.to_csv(path, index=False)
    return sheet


def test_two_rounds_of_labelling_reach_adapt_and_measure_nothing(run):
    status, text = run("suggest", "--rows 20 -o first.csv")
    assert status == 0 and "no measure of accuracy" in text
    sheet = pd.read_csv("first.csv")
    assert (
        sheet.columns.tolist() == ["row", "code", "kind", *(f"x{at}" for at in range(6))]
        and sheet["kind"].isna().all()
    )
    assert sheet["code"].tolist() == [f"'=A{row}" for row in sheet["row"]]
    first = fill_in("first.csv")
    second = json.loads(run("suggest", "--rows 15 --labels first.csv -o second.csv --json")[1])
    assert second["carried_rows"] == 20 and len({*second["rows"], *first["row"]}) == 35
    assert pd.read_csv("second.csv")["kind"].isna().sum() == 15
    fill_in("second.csv")
    adapted = json.loads(run("adapt", "--labels second.csv -o out.csv --report report.html --json")[1])
    assert (adapted["trained_on_target_rows"], adapted["accuracy"]) == (35, None)


def test_a_filled_file_is_never_overwritten(run):
    assert [run("suggest", "-o sheet.csv")[0] for _ in range(2)] == [0, 0]
    fill_in("sheet.csv").to_csv("sheet.csv", index=False, sep=";")
    filled = Path("sheet.csv").read_bytes()
    for arguments, message in ("", "already has labels"), ("--labels sheet.csv", "also an input"):
        status, text = run("suggest", f"-o sheet.csv {arguments}")
        assert status == 2 and message in text
    assert Path("sheet.csv").read_bytes() == filled


def test_an_answer_key_does_not_steer_the_choice(run):
    plain = run("suggest", "-o plain.csv --json")[1]
    pd.read_csv("target.csv", dtype=str).assign(kind=NAMES[TOY.y_target]).to_csv("target.csv", index=False)
    assert json.loads(run("suggest", "-o keyed.csv --json")[1])["rows"] == json.loads(plain)["rows"]
    assert Path("keyed.csv").read_bytes() == Path("plain.csv").read_bytes()


def test_no_rows_is_a_mistake(run):
    status, text = run("suggest", "--rows 0 -o sheet.csv")
    assert status == 2 and "rows must be" in text


def test_the_file_shows_each_rows_cells_but_not_its_key(run):
    pd.read_csv("target.csv", dtype=str).assign(kind=NAMES[TOY.y_target]).to_csv("target.csv", index=False)
    run("suggest", "-o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    np.testing.assert_allclose(sheet.filter(like="x"), TOY.X_target[sheet["row"] - 1])
    assert sheet.filter(like="kind").isna().all(axis=None)


def test_an_audit_in_a_workbook_measures_and_trains(run):
    assert run("suggest", "--audit --rows 40 -o audit.xlsx")[0] == 0
    book = openpyxl.load_workbook("audit.xlsx")
    sheet, (rule,) = book.active, book.active.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("C2:C41", "Classes!$A$1:$A$3")
    assert [cell.value for cell in book["Classes"]["A"]] == NAMES.tolist()
    assert {cell.data_type for each in book for row in each for cell in row} == {"s", "n"}
    assert sum(cell.value for cell in sheet["D"][1:]) == pytest.approx(80, rel=0.1)
    for row, code, label, *_ in sheet.iter_rows(min_row=2, max_row=36):
        assert code.value == f"=A{row.value}"
        code.data_type, label.value, label.data_type = "s", NAMES[TOY.y_target[row.value - 1]], "s"
    book.save("audit.xlsx")
    assert "already has labels" in run("suggest", "-o audit.xlsx")[1]
    adapted = json.loads(run("adapt", "--labels audit.xlsx -o out.csv --json")[1])
    assert (adapted["trained_on_target_rows"], adapted["accuracy_rows"], adapted["accuracy_basis"]) == (
        35,
        35,
        "audit",
    )
    lines = pd.read_csv("out.csv")
    right = lines["prediction"].str.lstrip("'") == NAMES[TOY.y_target]
    assert (
        adapted["accuracy_interval"][0]
        < right[lines["confidence"] < 1].mean()
        < adapted["accuracy_interval"][1]
    )


def test_an_audit_outlives_another_round_and_a_decimal_comma(run):
    run("suggest", "--audit --rows 30 -o audit.csv")
    fill_in("audit.csv").to_csv("audit.csv", index=False, sep=";", decimal=",")
    run("suggest", "--rows 5 --labels audit.csv -o more.csv")
    assert fill_in("more.csv")["audit_weight"].sum() == pytest.approx(80, rel=0.1)
    adapted = json.loads(run("adapt", "--labels more.csv -o out.csv --json")[1])
    assert (adapted["trained_on_target_rows"], adapted["accuracy_rows"]) == (35, 30)


@pytest.mark.parametrize(
    ("label", "learned"),
    [("Horse", "Horse"), ("New: dot", "dot"), ("new: dog", "dog"), ("dgo", None), ("d", None), ("*", None)],
)
def test_a_new_class_is_learned_and_a_slip_is_caught(run, label, learned):
    pd.DataFrame({"row": [1, 2, 3], "kind": ["dog", label, label.lower()]}).to_csv("given.csv", index=False)
    status, text = run("adapt", "--labels given.csv -o out.csv")
    if learned is None:
        assert status == 2 and f"row 2: the label {label!r}" in text
        return
    assert pd.read_csv("out.csv")["prediction"][:3].tolist() == ["dog", learned, learned]
    run("suggest", "--labels given.csv -o next.csv")
    assert run("adapt", "--labels next.csv -o again.csv")[0] == 0
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()


@pytest.mark.parametrize(
    ("classes", "labels", "found"),
    [
        ([0, 1], ["1", "2"], [0, 1, 2]),
        ([0, 1], ["1", "other"], ["0", "1", "other"]),
        (["type 1", "type 2"], ["type 3"], ["type 1", "type 2", "type 3"]),
        (["A", "B"], ["A", "C"], ["A", "B", "C"]),
        ([0, 1], ["1", "l"], None),
        (["no", "yes"], ["no", "1"], None),
        (["no", "yes"], ["true", "false"], None),
        (["acetone", "ethanol"], ["acetone", "toluene", "toluene", "toulene"], None),
    ],
)
def test_what_counts_as_a_new_class(classes, labels, found):
    known = Spellings({str(name).lower(): name for name in classes})
    arguments = known, known.read(pd.Series(labels)), "given.csv", range(len(labels))
    if found:
        assert list(with_new_classes(*arguments).by_key.values()) == found
    else:
        with pytest.raises(InputError, match="for a new class, write 'new: "):
            with_new_classes(*arguments)


def test_a_file_that_does_not_read_is_kept(run):
    Path("sheet.xlsx").write_text("half a workbook")
    assert run("suggest", "-o sheet.xlsx")[0] == 2 and Path("sheet.xlsx").read_text() == "half a workbook"
