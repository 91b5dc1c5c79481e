"""Every target row gets its line, and `row` joins back to the user's table."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from domainbridge.io import delimited
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request
from domainbridge.jobs.adapt import adapt_files
from domainbridge.jobs.options import TableOptions
from domainbridge.jobs.predict import predict_file

ROWS = 300
LABELS = np.random.default_rng(0).integers(3, size=ROWS)
SOURCE = pd.DataFrame(np.random.default_rng(1).random((ROWS, 3)) + 6 * np.eye(3)[LABELS], columns=list("abc"))
EMPTY = [0, 10, *range(150, 190), ROWS - 2]


def arff(table, path):
    header = "".join(f"@attribute {name} real\n" for name in table)
    path.write_text(f"@relation r\n{header}@data\n" + table.to_csv(index=False, header=False, na_rep="?"))


def svmlight(table, path):
    rows = table.dropna().apply(lambda row: "1:{} 2:{} 3:{}".format(*row), axis=1)
    path.write_text("\n".join(rows.reindex(table.index, fill_value="")) + "\n")


WRITERS = {
    "a.csv": lambda table, path: table.to_csv(path, index=False),
    "a.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "r.csv": lambda table, path: table.to_csv(path, index=False, na_rep="NA"),
    "bare.csv": lambda table, path: table.to_csv(path, index=False, header=False),
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
    "a.parquet": lambda table, path: table.to_parquet(path, row_group_size=20),
    "a.arff": arff,
    "a.svm": svmlight,
    "a.npy": lambda table, path: np.save(path, table.to_numpy()),
    "a.mat": lambda table, path: savemat(path, {"X": table.to_numpy()}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_rows_of_empty_cells_move_no_prediction(name, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1500)
    monkeypatch.setattr("domainbridge.io.parquet.BATCH_CELLS", 0)
    SOURCE.assign(y=LABELS).to_csv(source := tmp_path / "source.csv", index=False)
    WRITERS[name](SOURCE.drop(index=EMPTY).reindex(SOURCE.index), target := tmp_path / name)
    first, again, model = (tmp_path / file for file in ("first.csv", "again.csv", "model.npz"))
    adapt_files([source], target, first, TableOptions(label="y"), method="source-only", save=model)
    predict_file(model, target, again)
    for lines in map(pd.read_csv, (first, again)):
        assert lines["row"].tolist() == list(range(1, ROWS + 1))
        assert lines["prediction"].drop(EMPTY).tolist() == np.delete(LABELS, EMPTY).tolist()


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_an_empty_row_is_noted_and_leaves_an_answer_key_hidden(name, tmp_path):
    (table := SOURCE.assign(y=LABELS)).to_csv(source := tmp_path / "source.csv", index=False)
    WRITERS[name](table.drop(index=5).reindex(table.index), target := tmp_path / name)
    summary = adapt_files(
        [source], target, tmp_path / "out.csv", TableOptions(label="y"), method="source-only"
    )
    assert summary.target_labels == "score"
    assert any("rows of empty cells" in note for note in summary.notes)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\n1,2\n?,?\n,\n\n3,4\n\n", [1, None, None, 3]),
        ("x,y\n1,2\n3,4\n,\n", [1, 3, None]),
        ("x,y\n1,2\n3,4\nNA,NA\nNA,NA\n", [1, 3, None, None]),
        ("x,y\n1,2\n3,4\n" + ",\n" * 3000, [1, 3]),
        ("x,y\n1,2\n3,4\n,\nTotal,6\n,\n,\n", ["1", "3"]),
        ('x\n1\n\n""\n3\n\n', [1, None, None, 3]),
        ("x,y\ngood,2\npoor,4\naverage,9\n", ["good", "poor", "average"]),
        ("x,y\ngood,2\npoor,4\naverage,3\n", ["good", "poor"]),
    ],
    ids=["gaps", "last row", "marks", "padding", "footer", "one column", "a category", "a mean"],
)
def test_what_counts_as_a_row(content, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    (file := tmp_path / "a.csv").write_text(content)
    column = read_table(Request(file, columns=("x", "y"))).rows["x"]
    assert [None if pd.isna(cell) else cell for cell in column] == expected
