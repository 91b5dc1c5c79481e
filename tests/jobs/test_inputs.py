"""What label columns mean."""

import numpy as np
import pandas as pd
import pytest

from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.jobs.inputs import read_inputs
from domainbridge.jobs.options import TableOptions
from tests.tables import answer_key, label_names, numbers, patients, written

SOURCE, TARGET = patients(60), patients(40, seed=1)
TRUTH = TARGET["label"].tolist()


@pytest.fixture
def read(tmp_path):
    def read(source=SOURCE, target=TARGET, **options):
        files = written(source, tmp_path / "source.csv"), written(target, tmp_path / "target.csv")
        return read_inputs([files[0]], files[1], TableOptions(**{"label": "label"} | options))

    return read


@pytest.mark.parametrize(
    ("cells", "asked", "use", "trained", "key"),
    [
        (TRUTH, None, "score", None, TRUTH),
        ([f" {label.upper()}." for label in TRUTH], None, "score", None, TRUTH),
        (TRUTH, "train", "train", TRUTH, None),
        (TRUTH, "ignore", "ignore", None, None),
        (TRUTH[:4] + ["", "?", "-1", "unknown"] * 9, None, "train", TRUTH[:4] + [None] * 36, None),
        (TRUTH[:4] + [""] * 36, "score", "score", None, TRUTH[:4] + [None] * 36),
        ("well", None, "placeholder", None, None),
        ("todo", None, "placeholder", None, None),
        ("", None, "none", None, None),
    ],
)
def test_what_target_labels_are_for(cells, asked, use, trained, key, read):
    inputs = read(target=TARGET.assign(label=cells), target_labels=asked)
    found = label_names(inputs, inputs.task.target_labels), answer_key(inputs)
    assert (inputs.target_label_use, *found) == (use, trained or [None] * 40, key)
    assert "label" not in inputs.task.targets[0].rows


@pytest.mark.parametrize(
    ("spelled", "classes"),
    [
        (["-1", "+1.0"], [-1, 1]),
        (["0.000e+00", "1.200e+01"], [0, 12]),
        (["007", "010"], ["007", "010"]),
        (["None", "Mild"], ["None", "Mild"]),
        (["-", "+"], ["-", "+"]),
        (["NA", "EU", "APAC"], ["NA", "EU", "APAC"]),
        (["Na", "K", "Cl"], ["Na", "K", "Cl"]),
        (["1.0", "2.0"], [1.0, 2.0]),
        (["1.00", "2.00"], ["1.00", "2.00"]),
        (["0.5", "1.5"], ["0.5", "1.5"]),
    ],
)
def test_classes_come_back_as_given(spelled, classes, read):
    table = SOURCE.assign(label=np.resize(spelled, 60))
    inputs = read(table, table)
    assert (
        label_names(inputs, inputs.task.source_labels)
        == answer_key(inputs)
        == np.resize(classes, 60).tolist()
    )


def test_source_rows_without_a_label_are_left_out_and_counted(read):
    inputs = read(SOURCE.assign(label=["", "NA", *SOURCE["label"][2:]]))
    assert inputs.task.sources[0].rows["age"].tolist() == SOURCE["age"][2:].tolist()
    assert any("left out 2" in note for note in inputs.notes)


@pytest.mark.parametrize(
    ("source", "target", "options", "message"),
    [
        (SOURCE, TARGET, {"label": "note"}, "identifier or free text"),
        (SOURCE.assign(label="well"), TARGET, {}, "only one class, 'well'"),
        (SOURCE, TARGET, {"label": "lable"}, "no column 'lable'. The nearest name is 'label'"),
        (SOURCE, TARGET, {"label": "9"}, "its 8 columns"),
        (SOURCE, TARGET, {"label": None}, "--label: one of 'PatientId'"),
        (SOURCE, TARGET, {"id": ("label",)}, "cannot be given as --id"),
        (SOURCE, TARGET.rename(columns={"age": "ages"}), {}, "target.csv has no column 'age'.*'ages'"),
        (SOURCE, TARGET.assign(label=["well", "sik"] + [""] * 38), {}, "row 2: the label 'sik'.*'sick'"),
        (SOURCE, TARGET.assign(label=[0, 1] * 20), {}, "not one of the source's classes"),
        (SOURCE.assign(label=[0, 1] * 30), TARGET.assign(label=[-1, 1] * 20), {}, "Code both files alike"),
        (SOURCE, TARGET.drop(columns="label"), {"target_labels": "score"}, "has none"),
        (SOURCE, TARGET.assign(change=np.inf), {}, "target.csv, column 'change', row 1.*infinite"),
    ],
)
def test_mistakes_are_named(source, target, options, message, read):
    with pytest.raises(InputError, match=message):
        read(source, target, **options)


def test_many_numbered_classes_can_be_declared(read):
    table = numbers(900).assign(label=np.arange(900) % 300)
    assert len(read(table, table, category=("label",)).classes.by_key) == 300


def test_columns_by_the_users_word(read):
    inputs = read(target=TARGET.assign(extra=1), id=("1",), ignore=("note,change",), category=("age",))
    assert list(inputs.task.targets[0].rows) == ["BodyWeight", "age", "city"]
    assert set(inputs.left_out) == {"PatientId", "seen", "note", "change", "extra"}
    assert inputs.ids.iloc[1].tolist() == [2, "10001"]


def test_labels_from_a_file_are_trained_on_and_never_scored(read, tmp_path):
    target = TARGET.assign(PatientId="=" + TARGET["PatientId"])
    filled = pd.DataFrame(
        {"row": [7, 3, 5], "PatientId": ["=10006", "=10002", "=10004"], "label": ["SICK", "well", ""]}
    )
    write_csv(filled, file := tmp_path / "filled.csv")
    inputs = read(target=target, labels=file, id=("PatientId",))
    assert np.flatnonzero(inputs.picked).tolist() == [2, 6]
    assert label_names(inputs, inputs.task.target_labels[inputs.picked]) == ["well", "sick"]
    assert np.flatnonzero(pd.isna(answer_key(inputs))).tolist() == [2, 6]
    with pytest.raises(InputError, match="no row with row '7', PatientId '=10006'"):
        read(target=target[::-1], labels=file, id=("PatientId",))
    write_csv(filled.assign(row=[41, 3, 5]), file)
    with pytest.raises(InputError, match="no row with row '41'"):
        read(labels=file)


def test_a_source_is_no_answer_key_for_itself(tmp_path):
    patients(40).to_csv(path := tmp_path / "both.csv", index=False)
    inputs = read_inputs([path], path, TableOptions(label="label"))
    assert answer_key(inputs) is None
    assert not len(inputs.task.known)
