"""What the commands decide about a file's columns, and that `predict` reads later files in the same way."""

import numpy as np
import pandas as pd
import pytest

from domainbridge import SourceOnly, load, save
from domainbridge.cli import main
from domainbridge.errors import InputError
from domainbridge.jobs.inputs import read_inputs
from domainbridge.jobs.options import TableOptions
from domainbridge.jobs.predict import predict_file
from tests.tables import answer_key, numbers, patients, written


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    assert main([*line.split(), "-o", "out.csv"]) == 0
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False)


def adapt(files, more=""):
    return run(f"adapt {files} --label label --method source-only {more}")


def amounts(seed, marks=".,"):
    rng = np.random.default_rng(seed)
    amount, swap = rng.integers(100, 3000, 200), str.maketrans(",.", marks)
    return pd.DataFrame(
        {
            "amount": [f"{value:,}".translate(swap) for value in amount],
            "fee": [fee.translate(swap) for fee in rng.choice(["0", "0", "1.5", "2.25"], 200)],
            "label": np.where(amount > 1500, "high", "low"),
        }
    )


@pytest.mark.parametrize(("marks", "separator"), [(".,", ";"), (".,", ","), (",.", ";"), (",.", ",")])
def test_a_batch_that_shows_no_decimal_mark_is_read_as_the_fit_was(marks, separator):
    target = amounts(1, marks)
    written(amounts(0, marks), "s.csv", sep=separator), written(target, "t.csv", sep=separator)
    fitted = adapt("s.csv t.csv", "--save m.npz")
    assert (fitted["prediction"] == target["label"]).mean() > 0.9
    written(target[free := target["fee"] == "0"], "u.csv", sep=separator)
    for line in ("predict m.npz u.csv", "adapt s.csv u.csv --label label --method source-only"):
        assert run(line)["confidence"].tolist() == fitted["confidence"][free].tolist()


@pytest.mark.parametrize(("fitted", "later"), [(".,", ",."), (",.", ".,")])
def test_a_batch_that_clearly_has_the_other_mark_is_read_by_it(fitted, later):
    written(amounts(0, fitted), "s.csv", sep=";"), written(amounts(1, fitted), "t.csv", sep=";")
    expected = adapt("s.csv t.csv", "--save m.npz")["confidence"].tolist()
    written(amounts(1, later), "u.csv", sep=";")
    assert run("predict m.npz u.csv")["confidence"].tolist() == expected
    assert adapt("s.csv u.csv")["confidence"].tolist() == expected


@pytest.mark.parametrize("fee", ["1.000,50", "1,5 €"])
def test_predict_agrees_with_the_fit_when_a_file_leaves_the_mark_in_doubt(fee):
    for seed, file in enumerate(["s.csv", "t.csv"]):
        written(amounts(seed).assign(fee=["0", fee] * 100), file)
    assert adapt("s.csv t.csv", "--save m.npz")["confidence"].equals(run("predict m.npz t.csv")["confidence"])


def test_codes_stay_codes_in_a_batch_that_has_only_numbers():
    table = pd.DataFrame({"code": ["1.10", "1.1", "V57", "02139"] * 20, "label": list("abcd") * 20})
    written(table, "s.csv"), written(table[:2], "t.csv")
    assert adapt("s.csv t.csv", "--save m.npz")["prediction"].tolist() == ["a", "b"]
    assert run("predict m.npz t.csv")["prediction"].tolist() == ["a", "b"]


def test_number_and_text_overrule_the_guess_and_are_saved():
    written(patients(60), "s.csv"), written(patients(40, seed=1), "t.csv")
    adapt("s.csv t.csv", "--number PatientId --text city --save m.npz")
    plan = load("m.npz").columns_
    assert "PatientId" in plan.numbers
    assert "city" in plan.text.vocabularies
    with pytest.raises(InputError, match="both --number and --text"):
        read_inputs(["s.csv"], "t.csv", TableOptions(label="label", number=("age",), text=("age",)))


@pytest.mark.parametrize(
    ("file", "given", "written_back"),
    [
        ("s.parquet", [1.0, 2.0, None], {"1.0", "2.0"}),
        ("s.parquet", np.float32([1, 2, 2]), {"1.0", "2.0"}),
        ("s.parquet", pd.array([1, 2, None], "Int64"), {"1", "2"}),
        ("s.xlsx", ["1.0", "2.0", None], {"1.0", "2.0"}),
        ("s.xlsx", [1.0, 2.0, None], {"1", "2"}),  # A sheet has one kind of number, and shows it so.
    ],
)
def test_stored_labels_come_back_in_their_own_type(file, given, written_back):
    source = numbers(60).assign(label=pd.Series(given).iloc[np.arange(60) % 3].array)
    source.to_parquet(file) if file.endswith("parquet") else source.to_excel(file, index=False)
    written(numbers(40, 1).iloc[:, :3].assign(label=[1, 2] * 20), "t.csv")
    assert set(adapt(f"{file} t.csv", "--save m.npz")["prediction"]) <= written_back
    assert set(run("predict m.npz t.csv")["prediction"]) <= written_back


def test_labels_come_back_as_they_are_written():
    (
        written(numbers(60).assign(label=["1.0", "2.0"] * 30), "s.csv"),
        written(numbers(40, 1).iloc[:, :3], "t.csv"),
    )
    assert set(adapt("s.csv t.csv", "--save m.npz")["prediction"]) == {"1.0", "2.0"}
    assert set(run("predict m.npz t.csv")["prediction"]) == {"1.0", "2.0"}


@pytest.fixture
def countries():
    table = numbers(150).assign(country=np.resize(["France", "Germany", "Spain"], 150))
    german = (table["country"] == "Germany").to_numpy()
    written(table, "all.csv")
    (
        written(table[~german].drop(columns="country"), "s.csv"),
        written(table[german].drop(columns="country"), "t.csv"),
    )
    return table, german


def test_a_domain_column_gives_what_separate_files_give(countries):
    _, german = countries
    apart, together = adapt("s.csv t.csv"), adapt("all.csv", "--domain country --target germany")
    assert together["row"].astype(int).tolist() == (np.flatnonzero(german) + 1).tolist()
    assert together.drop(columns="row").equals(apart.drop(columns="row"))
    run("compare all.csv --label label --domain country --target Germany,Spain --methods coral --jobs 1")


def test_rows_to_label_are_numbered_as_in_the_one_file(countries):
    table, german = countries
    written(table.assign(label=table["label"].mask(german)), "all.csv")
    asked = run(
        "suggest all.csv --label label --domain country --target Germany --rows 5 --method source-only"
    )
    rows = asked["row"].astype(int).to_numpy()
    assert german[rows - 1].all()
    written(asked.assign(label="sick"), "filled.csv")
    lines = adapt("all.csv", "--domain country --target Germany --labels filled.csv").set_index("row")
    assert (lines.loc[asked["row"], "prediction"] == "sick").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": "country", "target": ("Germny",)}, "no row has 'Germny'.*'Germany'"),
        ({"domain": "country", "target": ("France,Germany,Spain",)}, "none is left to learn from"),
        ({"domain": "country"}, "--domain and --target together"),
        ({"domain": "label", "target": ("sick",)}, "is the label"),
    ],
)
def test_mistakes_about_the_domain_are_named(options, message, countries):
    with pytest.raises(InputError, match=message):
        read_inputs([], "all.csv", TableOptions(label="label", **options))


@pytest.mark.parametrize("target", ["all.csv", "./all.csv", "copy.csv"])
def test_one_file_twice_is_split_into_its_labelled_and_unlabelled_rows(target, countries):
    table, german = countries
    for file in ("all.csv", "copy.csv"):
        written(table.assign(label=table["label"].mask(german)).drop(columns="country"), file)
    lines = adapt(f"all.csv {target}")
    assert lines["row"].astype(int).tolist() == (np.flatnonzero(german) + 1).tolist()
    assert lines["confidence"].equals(adapt("s.csv t.csv")["confidence"])


def test_a_row_of_empty_cells_leaves_an_answer_key_hidden():
    target = numbers(40, 1).mask(pd.Series(np.arange(40) == 7), axis=0)
    numbers(60).to_parquet("s.parquet"), target.to_parquet("t.parquet")
    inputs = read_inputs(["s.parquet"], "t.parquet", TableOptions(label="label"))
    assert not len(inputs.task.known)
    assert pd.isna(answer_key(inputs)).tolist() == (np.arange(40) == 7).tolist()


def test_predict_reads_another_sites_yes_and_no_and_says_so(tmp_path):
    smoker = pd.DataFrame({"smoker": ["no", "yes"] * 20})
    save(SourceOnly().fit(smoker, ["well", "sick"] * 20), tmp_path / "model.npz")
    pd.DataFrame({"smoker": ["Y", "N"], "ward": [1, 2]}).to_csv(tmp_path / "new.csv", index=False)
    summary = predict_file(tmp_path / "model.npz", tmp_path / "new.csv", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["prediction"].tolist() == ["sick", "well"]
    assert any("'Y'" in note and "'yes'" in note for note in summary.notes)
