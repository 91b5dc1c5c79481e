"""The formats other than delimited text."""

from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io as scipy_io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from domainbridge.errors import InputError
from domainbridge.io.reading import FORMATS, read_runs, read_table
from domainbridge.io.table import Request
from domainbridge.jobs.inputs import read_inputs
from domainbridge.jobs.options import TableOptions
from domainbridge.numerics.arrays import to_numpy
from tests.tables import answer_key, label_names, numbers, written

TABLE = numbers(30).assign(label=lambda table: np.where(table["label"] == "sick", 1, -1))
X, Y = TABLE.drop(columns="label").to_numpy(), TABLE["label"].to_numpy()


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"column": TABLE.columns, "meaning": "see the protocol"}).to_excel(
            book, sheet_name="Notes"
        )
        pd.DataFrame([["Visits"]]).to_excel(book, sheet_name="Data", header=False, index=False, startcol=1)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        TABLE.head(12).to_excel(book, sheet_name="Last year", index=False)


def parquet_folder(path):
    path.mkdir()
    for part in range(15):
        TABLE.iloc[[2 * part, 2 * part + 1]].to_parquet(path / f"part.{part}.parquet", index=True)
    (path / "_SUCCESS").touch()


def mat_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in {"fts": X, "labels": Y[:, None]}.items():
            file.create_dataset(name, data=value.T.astype(float)).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def weka(path):
    header = "".join(f"@attribute {name} numeric\n" for name in TABLE.columns[:-1])
    path.write_text(
        f"@relation r\n{header}@attribute label {{-1,1}}\n@data\n{TABLE.to_csv(index=False, header=False)}"
    )


def csr_parts(path):
    matrix = sparse.csr_array(X)
    np.savez(path, data=matrix.data, indices=matrix.indices, indptr=matrix.indptr, shape=matrix.shape, y=Y)


WRITERS = {
    "book.xlsx": workbook,
    "one.parquet": TABLE.to_parquet,
    "folder": parquet_folder,
    "weka.arff": weka,
    "five.mat": lambda path: scipy_io.savemat(path, {"fts": X, "labels": Y[:, None], "classes": 2}),
    "columns.mat": lambda path: scipy_io.savemat(
        path, {"X": sparse.csc_array(X.T), "y": sparse.csc_array([Y])}
    ),
    "seven.mat": mat_73,
    "dense.npz": lambda path: np.savez(path, X=X, y=Y, names=TABLE.columns[:-1].tolist()),
    "sparse.npz": csr_parts,
    "one.svm": lambda path: dump_svmlight_file(X, Y, str(path), zero_based=False),
    "zero.dat": lambda path: dump_svmlight_file(X, Y, str(path), zero_based=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_alone_and_beside_a_csv_file(name, tmp_path):
    WRITERS[name](file := tmp_path / name)
    text = written(TABLE, tmp_path / "table.csv")
    WRITERS[name](twin := tmp_path / f"twin-{name}")
    for source, target in [(file, twin), (file, text), (text, file)]:
        inputs = read_inputs([source], target, TableOptions(label="label"))
        for rows, labels in [
            (inputs.task.sources[0].rows, label_names(inputs, inputs.task.source_labels)),
            (inputs.task.targets[0].rows, answer_key(inputs)),
        ]:
            np.testing.assert_allclose(to_numpy(rows), X, rtol=1e-14)
            assert labels == Y.tolist()


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "folder"])
def test_a_damaged_file_says_so(name, tmp_path):
    WRITERS[name](file := tmp_path / name)
    file.write_bytes(file.read_bytes()[:150] + b"\n1 :: ,")
    with pytest.raises(InputError, match=name):
        read_table(Request(file))


def test_picking_a_sheet_or_variables(tmp_path):
    workbook(book := tmp_path / "book.xlsx")
    inputs = read_inputs([f"{book}:last year"], book, TableOptions(label="label"))
    assert (len(inputs.task.sources[0].rows), len(inputs.task.targets[0].rows)) == (12, 30)
    assert any("sheet 'Data'" in note for note in inputs.notes)
    scipy_io.savemat(pair := tmp_path / "pair.mat", {"Xs": X, "Ys": Y, "Xt": X[:9].T})
    assert_array_equal(read_inputs([f"{pair}:Xs,Ys"], f"{pair}:Xt").task.targets[0].rows, X[:9])
    with pytest.raises(InputError, match=r"Xs \(30 x 3\).*pair\.mat:FEATURES,LABELS"):
        read_inputs([pair], pair)
    with pytest.raises(InputError, match=r"no variable 'Yss'\. The nearest name is 'Ys'"):
        read_inputs([f"{pair}:Xs,Yss"], f"{pair}:Xt")


def test_svmlight_files_share_one_numbering(tmp_path):
    (source := tmp_path / "a.svm").write_text("+1 0:1 2:2\n-1 1:3 # a comment\n")
    (target := tmp_path / "b.svm").write_text("1:5 4:6\n0 2:7\n")
    inputs = read_inputs([source], target)
    assert_array_equal(inputs.task.sources[0].rows.toarray(), [[1, 0, 2, 0, 0], [0, 3, 0, 0, 0]])
    assert_array_equal(inputs.task.targets[0].rows.toarray(), [[0, 5, 0, 0, 6], [0, 0, 7, 0, 0]])
    assert inputs.target_label_use == "none"
    target.write_text("1 2000000000:1\n")
    with pytest.raises(InputError, match="the limit is"):
        read_inputs([source], target)


def test_an_embedding_column_is_spread_out(tmp_path):
    pd.DataFrame({"vector": list(X.astype(np.float32)), "label": Y}).to_parquet(
        file := tmp_path / "a.parquet"
    )
    target = read_inputs([file], file, TableOptions(label="label")).task.targets[0].rows
    assert_array_equal(target, X.astype(np.float32))
    assert set(target.dtypes) == {np.dtype(np.float32)}


@pytest.mark.parametrize("name", ["big.csv", "big.csv.gz", "big.parquet", "big.npz"])
def test_a_file_too_large_for_memory_is_refused_but_can_be_streamed(name, tmp_path, monkeypatch):
    table, file = pd.DataFrame(np.ones((40_000, 5))).add_prefix("x"), tmp_path / name
    if name == "big.npz":
        np.savez_compressed(file, X=table.to_numpy())
    else:
        (table.to_parquet if name == "big.parquet" else table.to_csv)(file, index=False)
    monkeypatch.setattr("domainbridge.io.delimited.BLOCK_CHARACTERS", 50_000)
    monkeypatch.setattr("domainbridge.numerics.memory._SMALL", 0)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=500_000))
    with pytest.raises(InputError, match=f"Reading .*{name} needs about"):
        read_table(Request(file))
    if name != "big.npz":
        assert sum(len(run.rows) for run in read_runs(Request(file))) == 40_000


def test_nothing_is_unpickled(tmp_path):
    np.savez(file := tmp_path / "a.npz", X=X, y=Y.astype(object))
    with pytest.raises(InputError, match="'y' holds Python objects"):
        read_table(Request(file))
    np.savez(file, X=X, y=Y, names=TABLE.columns.to_numpy(object))
    assert_array_equal(read_table(Request(file)).labels, Y)


def test_names_that_lead_nowhere(tmp_path):
    file = written(TABLE, tmp_path / "table.export")
    with pytest.raises(InputError, match=f"--format: {', '.join(FORMATS)}"):
        read_table(Request(file))
    assert len(read_table(Request(file, format="csv")).rows) == 30
    with pytest.raises(InputError, match="does not read as svmlight"):
        read_table(Request(file, format="svmlight"))
    with pytest.raises(InputError, match=r"does not exist\. The nearest name is 'table\.export'"):
        read_table(Request(tmp_path / "tabel.export"))


@pytest.mark.parametrize(
    ("source", "target", "label", "shapes"),
    [
        ("processed.cleveland.data", "processed.va.data", "14", [(303, 13), (200, 13)]),
        ("Raisin_Dataset.xlsx", "Raisin_Dataset.xlsx", "class", [(900, 7), (900, 7)]),
        ("batch4.dat", "../gas_drift/batch5.npz", None, [(161, 128), (197, 128)]),
        ("org_vs_people_1.mat:Xs,Ys", "org_vs_people_1.mat:Xt,Yt", None, [(1237, 4771), (1208, 4771)]),
    ],
)
def test_published_files(source, target, label, shapes, shared_data):
    folder = shared_data / "originals"
    inputs = read_inputs([folder / source], folder / target, TableOptions(label=label))
    assert [inputs.task.sources[0].rows.shape, inputs.task.targets[0].rows.shape] == shapes
