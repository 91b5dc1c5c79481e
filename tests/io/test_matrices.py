import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

from domainbridge.errors import InputError
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request

X = np.arange(12.0).reshape(4, 3)


def cell_array(*cells):
    array = np.empty(len(cells), object)
    for at, cell in enumerate(cells):
        array[at] = cell
    return array


@pytest.mark.parametrize("labels", [["a", "", "bb", np.empty(0)], [1, np.empty(0), 2, np.empty(0)]])
def test_an_empty_cell_is_no_label(labels, tmp_path):
    folds = cell_array(np.ones((2, 3)), np.ones((2, 4)))
    savemat(file := tmp_path / "a.mat", {"X": X, "y": cell_array(*labels), "folds": folds})
    assert read_table(Request(file)).labels.tolist() == [labels[0], None, labels[2], None]
    with pytest.raises(InputError, match="'folds' is a cell array of arrays"):
        read_table(Request(file, "folds,y"))


@pytest.mark.parametrize("pick", ["", "data.X,data.y"])
def test_fields_of_a_struct(pick, tmp_path):
    savemat(file := tmp_path / "a.mat", {"data": {"X": X, "y": [1, 2, 1, 2]}})
    table = read_table(Request(file, pick))
    assert (table.rows.tolist(), table.labels.tolist()) == (X.tolist(), [1, 2, 1, 2])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_every_sparse_layout_that_scipy_saves(layout, tmp_path):
    sparse.save_npz(file := tmp_path / "a.npz", sparse.csr_array(X).asformat(layout))
    assert_array_equal(read_table(Request(file, width=3)).rows.toarray(), X)


def test_byte_order_encoded_labels_and_records(tmp_path):
    np.savez(file := tmp_path / "a.npz", X=X.astype(">f8"), y=np.array(["é".encode(), b"a"] * 2))
    table = read_table(Request(file))
    assert (table.rows.dtype, table.rows.tolist(), table.labels.tolist()) == (
        float,
        X.tolist(),
        ["é", "a"] * 2,
    )
    np.save(file := tmp_path / "a.npy", np.array([(2**53 + 1, "a")], [("id", "i8"), ("y", "U1")]))
    assert read_table(Request(file)).rows.to_dict("list") == {"id": [2**53 + 1], "y": ["a"]}


@pytest.mark.parametrize("batch", [X[:1], X[:, :1]])
def test_a_batch_of_one_row_or_column(batch, tmp_path):
    savemat(file := tmp_path / "a.mat", {"X": batch, "version": 2})
    assert read_table(Request(file, width=batch.shape[1])).rows.tolist() == batch.tolist()


def test_a_stack_of_images_is_refused_by_its_shape(tmp_path):
    np.savez(file := tmp_path / "a.npz", X=np.ones((4, 2, 2)), y=np.arange(4))
    with pytest.raises(InputError, match=r"X \(4 x 2 x 2\)"):
        read_table(Request(file, "X,y"))


def test_svmlight_annotations_and_faults(tmp_path):
    (file := tmp_path / "a.svm").write_text("# note\nqid:1 1:1 2:3\n\n1 qid:2 cost:0.5 2:4 # why\n")
    table = read_table(Request(file))
    assert_array_equal(table.rows.toarray(), [[0, 1, 3], [0, 0, 4]])
    assert_array_equal(table.labels, [np.nan, 1])
    file.write_text("1 1:1\n" * 6 + "1,2 1:1\n1 1:1\n")
    with pytest.raises(InputError, match="line 7, '1,2 1:1'"):
        read_table(Request(file))


def test_a_matlab_object_is_refused_and_not_read_as_its_handle(tmp_path):
    with pytest.importorskip("h5py").File(file := tmp_path / "a.mat", "w", userblock_size=512) as content:
        content.create_dataset("X", data=np.arange(18.0).reshape(3, 6)).attrs["MATLAB_class"] = np.bytes_(
            "double"
        )
        handle = content.create_dataset("y", data=np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32))
        handle.attrs.update(MATLAB_class=np.bytes_("categorical"), MATLAB_object_decode=3)
    with file.open("r+b") as opened:
        opened.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    with pytest.raises(InputError, match="'y' is a MATLAB object"):
        read_table(Request(file, "X,y"))
