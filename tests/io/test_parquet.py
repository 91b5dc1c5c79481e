import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from domainbridge.errors import InputError
from domainbridge.io.parquet import parquet_pieces
from domainbridge.io.reading import read_runs, read_table
from domainbridge.io.table import Request

LONG = 2**53 + 1


def cells(frame):
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in frame.items()}


def saved(tmp_path, column):
    parquet.write_table(pa.table({"e": column}), file := tmp_path / "a.parquet")
    return file


SPARK = [
    {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0, 3.0]},
    {"type": 0, "size": 3, "indices": [2], "values": [5.0]},
]
COLUMNS = {
    "null and empty lists": (
        [[1.0, 2.0], None, [], [3.0, None]],
        {"e[0]": [1, None, None, 3], "e[1]": [2, None, None, None]},
    ),
    "struct": ([{"a": 1.5, "b": {"c": "x"}}, None], {"e.a": [1.5, None], "e.b.c": ["x", None]}),
    "tensor": (
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(4.0).reshape(2, 1, 2)),
        {"e[0]": [0, 2], "e[1]": [1, 3]},
    ),
    "nested lists": ([[[1.0, 2.0]], None], {"e[0][0]": [1, None], "e[0][1]": [2, None]}),
    "Spark vectors": (SPARK, {"e[0]": [1, 0], "e[1]": [2, 0], "e[2]": [3, 5]}),
    "tokens": ([[1, 2], [3]], {"e": ["[1, 2]", "[3]"]}),
    "words": ([["a"], None], {"e": ["['a']", None]}),
    "long ids": ([LONG, None], {"e": [LONG, None]}),
    "unsigned ids": (pa.array([2**64 - 1, None], pa.uint64()), {"e": [2**64 - 1, None]}),
    "long decimals": ([Decimal(10**20 + 1), None], {"e": [str(10**20 + 1), None]}),
    "amounts": (pa.array([Decimal("0.07"), Decimal(0), None], pa.decimal128(38, 18)), {"e": [0.07, 0, None]}),
    "text as bytes": (["é".encode(), None], {"e": ["é", None]}),
    "uuid": (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), {"e": [str(uuid.UUID(int=1))]}),
    "flags": ([True, None], {"e": [True, None]}),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_type_of_column(kind, tmp_path):
    column, expected = COLUMNS[kind]
    file = saved(tmp_path, column)
    assert cells(read_table(Request(file)).rows) == expected
    assert cells(parquet_pieces(file)[0].read()) == expected


def test_a_batch_of_nulls_has_the_same_columns(tmp_path, monkeypatch):
    monkeypatch.setattr("domainbridge.io.parquet.BATCH_CELLS", 0)
    file = saved(tmp_path, [None] * 300 + [[1.0, 2.0]])
    expected = {"e[0]": [None] * 300 + [1], "e[1]": [None] * 300 + [2]}
    assert cells(read_table(Request(file)).rows) == expected
    assert [list(run.rows) for run in read_runs(Request(file, columns=tuple(expected)))] == [
        list(expected)
    ] * 2


def test_an_embedding_of_another_length_is_named(tmp_path):
    file = saved(tmp_path, [[1.0, 2.0]] * 20 + [[1.0]])
    with pytest.raises(InputError, match="column 'e', row 21: the list has 1 values where 2"):
        read_table(Request(file))
    assert list(read_table(Request(file, verbatim=("e",))).rows) == ["e"]


def test_what_pandas_keeps_in_its_metadata(tmp_path):
    frame = pd.DataFrame({"zip": pd.Categorical([10, 20, 10])}, pd.RangeIndex(5, 11, 2, name="id"))
    frame.to_parquet(file := tmp_path / "a.parquet")
    rows = read_table(Request(file)).rows
    assert (cells(rows), rows["zip"].dtype) == ({"zip": [10, 20, 10], "id": [5, 7, 9]}, "category")


def test_a_dictionary_is_a_category(tmp_path):
    file = saved(tmp_path, pa.array(["10", "20"]).dictionary_encode())
    assert read_table(Request(file)).rows["e"].dtype == "category"


def test_a_damaged_part_is_named(tmp_path):
    saved(tmp_path, [1])
    (tmp_path / "b.parquet").touch()
    with pytest.raises(InputError, match=r"b\.parquet is no Parquet file"):
        read_table(Request(tmp_path))


def test_a_folder_as_hive_writes_it(tmp_path):
    for value, x in [("New%20York", 1), ("__HIVE_DEFAULT_PARTITION__", 2)]:
        (folder := tmp_path / f"city={value}").mkdir()
        pd.DataFrame({"x": [x]}).to_parquet(folder / "000000_0")
    (tmp_path / "README").write_text("not data")
    assert cells(read_table(Request(tmp_path)).rows) == {"x": [1, 2], "city": ["New York", ""]}
    one = tmp_path / "city=New%20York"
    assert cells(read_table(Request(one)).rows) == {"x": [1]}
    assert cells(read_table(Request(one, columns=("x", "city"))).rows) == {"x": [1], "city": ["New York"]}


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
def test_a_table_with_versions_is_refused(kind, log, tmp_path):
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).touch()
    (partition := tmp_path / "year=2024").mkdir()
    saved(partition, [1])
    for folder in (tmp_path, partition):
        with pytest.raises(InputError, match=f"{kind} table"):
            read_table(Request(folder))


@pytest.mark.parametrize(("second", "name"), [([2], "a"), ([{"b": 2}], "a.b")])
def test_a_repeated_name_is_refused(second, name, tmp_path):
    parquet.write_table(pa.table([[1], second], [name, "a"]), file := tmp_path / "a.parquet")
    with pytest.raises(InputError, match=f"two columns named '{name}'"):
        read_table(Request(file))


def test_a_period_arrives_as_it_is_written(tmp_path):
    pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M")}).to_parquet(
        tmp_path / "a.parquet"
    )
    assert cells(read_table(Request(tmp_path / "a.parquet")).rows) == {"month": ["2024-01", "2024-02"]}
