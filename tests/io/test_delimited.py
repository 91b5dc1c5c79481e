"""A file as people save it gives the table of the clean file, or a message that names the cause."""

import csv
import gzip
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from domainbridge.errors import InputError
from domainbridge.io import delimited
from domainbridge.io.plain_numbers import PlainNumbers
from domainbridge.io.reading import read_runs, read_table
from domainbridge.io.table import Request
from domainbridge.jobs.inputs import read_inputs
from domainbridge.jobs.options import TableOptions
from tests.tables import answer_key, label_names, numbers, patients, written

TABLE = patients(40)
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
EUROPEAN = TABLE.assign(
    BodyWeight=[f"{value:,.2f}".translate(str.maketrans(",.", ".,")) for value in TABLE["BodyWeight"]]
)

VARIANTS = {
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "thousands points": EUROPEAN.to_csv(index=False, sep=";", decimal=","),
    "pipes": TABLE.to_csv(index=False, sep="|"),
    "all quoted": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces after commas": re.sub(r",(?! )", ", ", CLEAN),
    "title": "Clinic export, 2024\n\n" + CLEAN,
    "padded title that names the label": "Label,,,,,,,\n,,,,,,,\n" + CLEAN,
    "units": HEADER + ",,years,g,kg/day,,,\n" + BODY,
    "empty rows": HEADER + "\n".join(LINES) + "  \n,,,,,,,\n,,,,,,,\n",
    "totals and a footnote": CLEAN + "Total,,1800,46000.5,1.5,,,\n\nSource: the clinic\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header only": HEADER + BODY.replace("\n", ",\n"),
    "names in another case and order": TABLE.iloc[:, ::-1]
    .rename(columns=lambda name: f" {name.upper()}")
    .to_csv(index=False),
    "pandas' index": TABLE.to_csv(),
    "R's row names": TABLE.to_csv(index_label=False),
}


def read(source, target, **options):
    return read_inputs([source], target, TableOptions(**{"label": "label"} | options))


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_as_source_and_as_target(variant, tmp_path):
    clean, other = saved(tmp_path / "clean.csv", CLEAN), saved(tmp_path / "other [1].CSV", VARIANTS[variant])
    expected = TABLE[["age", "BodyWeight", "change", "city", "note"]]
    as_source, as_target = read(other, clean), read(clean, other)
    for rows, labels in [
        (as_source.task.sources[0].rows, label_names(as_source, as_source.task.source_labels)),
        (as_target.task.targets[0].rows, answer_key(as_target)),
    ]:
        found = rows.rename(columns=str.lower).map(
            lambda cell: cell.strip() if isinstance(cell, str) else cell
        )
        assert_frame_equal(
            found.reset_index(drop=True),
            expected.rename(columns=str.lower),
            check_dtype=False,
            check_like=True,
        )
        assert labels == TABLE["label"].tolist()


@pytest.mark.parametrize(
    ("suffix", "sep", "decimal"), [("csv", ",", "."), ("csv", ";", ","), ("data", " ", ".")]
)
@pytest.mark.parametrize("headed", ["neither", "source", "target"])
def test_files_without_a_header(headed, suffix, sep, decimal, tmp_path):
    table = numbers()[["age", "label", "BodyWeight", "change"]]
    style = {"sep": sep, "decimal": decimal}
    source = written(table, tmp_path / f"a.{suffix}", header=headed == "source", **style)
    target = written(
        table.drop(columns="label"), tmp_path / f"b.{suffix}", header=headed == "target", **style
    )
    inputs = read(source, target, label="2")
    np.testing.assert_array_equal(inputs.task.sources[0].rows, table.drop(columns="label"))
    np.testing.assert_array_equal(inputs.task.targets[0].rows, table.drop(columns="label"))


def test_a_header_of_column_numbers_is_no_row(tmp_path):
    file = written(numbers().set_axis(range(4), axis=1).replace({"sick": 1, "well": 0}), tmp_path / "a.csv")
    assert len(read(file, file, label="4").task.targets[0].rows) == 80


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CLEAN + "1,2,3\n", r"'1,2,3' has 3 cells where the table has 8"),
        (CLEAN + "00041", "has 1 cells"),
        (HEADER + LINES[0].replace("\n", ",more\n") + BODY, "has 9 cells"),
        (CLEAN + '1,2,3,4,5,6,7,"sick\n' + "1,2,3,4,5,6,7,well\n", "never closed"),
        (CLEAN + '1,2,3,4,5,6,7,"sick\n' + '1,2,3,4,5,6,7,the "well"\n', "never closed"),
        ("+1 1:0.5 2:3 7:1\n-1 1:2 3:1 4:1\n", "--format svmlight"),
        (CLEAN.replace("age,", "label,"), "two columns named 'label'"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a text file"),
    ],
    ids=range(10),
)
def test_broken_files_say_why(content, message, tmp_path):
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        read(saved(tmp_path / "bad.csv", content), saved(tmp_path / "clean.csv", CLEAN))


@pytest.mark.parametrize("place", [0, 300])
def test_quotes_in_raw_tab_separated_text_swallow_no_rows(place, tmp_path):
    table = patients(300)
    notes = table["note"].tolist()
    notes[place:place] = ['"never closed, this one', 'she said "hi" to me', '"Hello" he said']
    file = saved(
        tmp_path / "a.txt",
        "".join(
            f"{label}\t{note}\n" for label, note in zip([*table["label"], *["well"] * 3], notes, strict=True)
        ),
    )
    assert read(file, file, label="1").task.targets[0].rows["column 2"].tolist() == notes


@pytest.mark.parametrize("header", [True, False])
def test_a_target_of_one_text_column(header, tmp_path):
    notes = TABLE[["note"]].replace(",", ";" if header else ",", regex=True)
    source = written(TABLE[["note", "label"]], tmp_path / "a.csv", header=header)
    target = read(source, written(notes, tmp_path / "b.csv", header=header), label="2").task.targets[0].rows
    assert target.to_numpy().tolist() == notes.to_numpy().tolist()


@pytest.mark.parametrize("label", ["label", "4"])
def test_columns_named_by_numbers(label, tmp_path):
    table = numbers().set_axis(["400.5", "401.5", "404", "label"], axis=1)
    inputs = read(
        written(table, tmp_path / "a.csv"), written(table.iloc[:, 2::-1], tmp_path / "b.csv"), label=label
    )
    np.testing.assert_array_equal(inputs.task.targets[0].rows, table.iloc[:, :3])
    np.testing.assert_array_equal(inputs.task.sources[0].rows, table.iloc[:, :3])


CODE_PAGES = {
    "cp1252": ["Zürich Köln München", "Orléans Paris"],
    "cp1250": ["Łódź Kraków Gdańsk"],
    "iso-8859-2": ["Łódź Kraków Gdańsk", "špatný dobrý střední"],
    "cp1251": ["да нет"],
    "koi8-r": ["да нет", "Москва Казань"],
    "cp866": ["Москва Казань"],
    "cp850": ["Zürich Köln München"],
    "mac-roman": ["Zürich Köln München"],
}


@pytest.mark.parametrize(
    ("encoding", "words"), [(page, words.split()) for page, cases in CODE_PAGES.items() for words in cases]
)
@pytest.mark.parametrize("rows", [4, 400])
def test_a_few_words_among_numbers_tell_the_code_page(encoding, words, rows, tmp_path):
    labels = [words[at % len(words)] for at in range(rows)]
    text = "age,weight,label\r\n" + "".join(f"{at},{at / 7:.2f},{word}\r\n" for at, word in enumerate(labels))
    table = read_table(Request(file := saved(tmp_path / "a.csv", text.encode(encoding))))
    assert table.rows["label"].tolist() == labels
    assert "give --encoding" in table.notes[0]
    assert not read_table(Request(file, encoding=encoding)).notes


def test_a_late_accent_decides_the_encoding(tmp_path):
    file = saved(tmp_path / "a.csv", "x,city\n" + "1,Oslo\n" * 50_000 + "2,Zürich\n")
    assert read_table(Request(file)).rows["city"].iloc[-1] == "Zürich"


@pytest.mark.parametrize("last", ["é", "~{ab~}", "x+AOkA6QDp-", "\x1b$B$3\x1b(B", "Ã©", "a\x01\x02"])
@pytest.mark.parametrize(("encoding", "rows"), [("utf-8", 3), ("utf-8", 20_000), ("utf-16-le", 20_000)])
def test_unicode_is_never_overruled(last, encoding, rows, tmp_path):
    file = saved(tmp_path / "a.csv", ("x,word\n" + "1,a\n" * rows + f"1,{last}\n").encode(encoding))
    assert read_table(Request(file)).rows["word"].iloc[-1] == last


@pytest.mark.parametrize(
    "late", ["007", "+49", "9007199254740993", "-9007199254740993", "V57", "inf", "1,5", "2020-01-31", "-"]
)
@pytest.mark.parametrize("size", [300, 1 << 20])
def test_a_cell_that_a_float_would_change_keeps_its_column_as_written(late, size, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
    codes = ["250.10", "428", "NA", ""] * 100 + [late]
    file = written(pd.DataFrame({"x": np.arange(401) / 4, "code": codes, "y": 1e20}), tmp_path / "a.csv")
    rows = read_table(Request(file, label="y")).rows
    assert rows.to_dict("list") == {"x": list(np.arange(401) / 4), "code": codes, "y": [1e20] * 401}


@pytest.mark.parametrize("mark", [".", ",", ""])
def test_the_quick_conversion_agrees_with_the_definition(mark):
    rng, numbers = np.random.default_rng(0), PlainNumbers([], mark)
    cells = {"".join(rng.choice(list("0011.,-+eN A?"), rng.integers(6))) for _ in range(3000)}
    accepted = 0
    for cell in cells:
        if (quick := numbers._quickly(text := pa.array([cell], pa.large_string()))) is not None:
            values, sound = numbers._carefully(text)
            assert sound[0], cell
            assert quick == values
            accepted += 1
    assert accepted > 10


def test_a_wide_table_of_numbers_and_words(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 5000)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 400)).round(2)).add_prefix("x")
    table[["x7", "x200", "x399"]] = "word"
    table.iloc[40, 9] = np.nan
    rows = read_table(Request(written(table, tmp_path / "a.csv"))).rows
    assert_frame_equal(rows, table.set_axis(range(1, 151)), check_dtype=False, check_exact=True)


@pytest.mark.parametrize("spelled", ["{}", "{}.0"])
def test_uneven_wavelengths_beside_another_column_are_a_header(spelled, tmp_path):
    names = ["400", "403", "411", "412", "430"]
    file = saved(tmp_path / "a.csv", ",".join(["id", *map(spelled.format, names)]) + "\n1,2,3,4,5,6" * 4)
    table = read_table(Request(file, label="y", columns=(*names, "y"), width=6))
    assert (table.named, len(table.rows)) == (True, 4)


def test_a_repeated_name_that_the_source_has_once_is_refused(tmp_path):
    file = saved(tmp_path / "a.csv", "a,b,a,note,note\n1,2,3,x,y\n")
    with pytest.raises(InputError, match="two columns named 'a'"):
        read_table(Request(file, columns=("a", "b")))
    assert read_table(Request(file, columns=("a", "b", "a (2)"))).rows["a (2)"].tolist() == [3]


def test_ids_keep_their_zeros_wherever_they_start(tmp_path):
    table = numbers(150).assign(code=[*map(str, range(1000, 1149)), "007"])
    file = written(table, tmp_path / "a.csv")
    assert read(file, file, id=("Code",)).ids["code"].tolist() == table["code"].tolist()


@pytest.mark.parametrize("size", [50, 333, 5000])
def test_runs_never_cut_a_quoted_cell(size, tmp_path, monkeypatch):
    rng = np.random.default_rng(size)
    texts = ["".join(rng.choice(list('ab ,"\n'), 12)).replace(" ", "_") + "z" for _ in range(600)]
    content = pd.DataFrame({"x": range(600), "text": texts}).to_csv(index=False) + '600,5" disk\n601,last\n'
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
    runs = list(read_runs(Request(saved(tmp_path / "a.csv.gz", gzip.compress(content.encode())), label="x")))
    assert len(runs) > 1
    assert pd.concat([run.rows for run in runs])["text"].tolist() == [*texts, '5" disk', "last"]


def test_a_word_far_down_a_column_of_numbers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    table = numbers(900).astype({"age": object})
    table.loc[850, "age"] = "old"
    with pytest.raises(InputError, match=r"b\.csv, column 'age', row 851: 'old' is not a number"):
        read(written(numbers(), tmp_path / "a.csv"), written(table, tmp_path / "b.csv"))


def test_three_digits_after_a_mark_follow_the_rest_of_the_table(tmp_path):
    file = saved(tmp_path / "a.csv", "cost;rate;label\n1.234;0,5;a\n12;1,25;b\n2.500;3;a\n")
    assert read(file, file).task.targets[0].rows["cost"].tolist() == [1234, 12, 2500]
    file = saved(tmp_path / "a.csv", "cost;label\n1,234;a\n12;b\n2,500;a\n")
    with pytest.raises(InputError, match="--decimal"):
        read(file, file)
    assert read(file, file, decimal="comma").task.targets[0].rows["cost"].tolist() == [1.234, 12, 2.5]


def test_values_that_spell_column_names_are_not_a_header(tmp_path):
    (tmp_path / "target.csv").write_text("x,y,z\na,b,c\nb,y,a\nz,b,c\na,a,b\nc,c,c\n")
    request = Request(tmp_path / "target.csv", columns=("a", "b", "c"), width=3)
    assert len(read_table(request).rows) == 6


@pytest.mark.parametrize("separator", [",", "\t"])
def test_threads_change_neither_the_runs_nor_the_notes(separator, tmp_path, monkeypatch):
    lines = [f"{at / 4},{'V57' if at == 300 else at},w" for at in range(900)]
    lines[500], lines[700] = "# a comment", '1,2,"open' if separator == "\t" else '1,2,"two\nlines"'
    file = saved(tmp_path / "a.csv", "\n".join(["x,code,y", *lines]).replace(",", separator))
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 400)
    read_on = {}
    for threads in (1, 4):
        monkeypatch.setattr(pa, "cpu_count", lambda threads=threads: threads)
        read_on[threads] = list(read_runs(Request(file, label="y")))
    for one, several in zip(*read_on.values(), strict=True):
        assert_frame_equal(one.rows, several.rows)
        assert one.notes == several.notes
    kinds = [run.rows["code"].dtype.kind for run in read_on[4]]
    assert kinds == sorted(kinds, reverse=True)
    assert (kinds[0], kinds[-1], len(several.notes)) == ("f", "O", 1)
    assert sum(len(run.rows) for run in read_on[4]) == 899
