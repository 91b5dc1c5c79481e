import pytest

from domainbridge.errors import InputError
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request


def read(tmp_path, kind, rows):
    (file := tmp_path / "a.arff").write_text(
        f"% note\n@RELATION 'a b'\n\n@Attribute 'the x' {kind} % why\n"
        f"@attribute\tc{{a, b,\n 'c d', '?'}}\n@DATA\n{rows}\n"
    )
    return read_table(Request(file))


@pytest.mark.parametrize(
    ("kind", "rows", "x", "c"),
    [
        ("numeric", "1\ta\n2 , b % note\n% 3,a\n4,'c d',{5}", [1, 2, 4], ["a", "b", "c d"]),
        ("integer", "1.5,a\n-2e1,'?'", [1.5, -20], ["a", "?"]),
        ("REAL [0,9]", "?,a\n3,?", [None, 3], ["a", None]),
        ("integer", "9007199254740993,a", ["9007199254740993"], ["a"]),
        ("numeric", "{0 2, 1 'c d'}\n{}\n{0 ?}, {2}", [2, 0, None], ["c d", "a", "a"]),
        ('date "yyyy-MM-dd HH:mm"', '"2020-01-31 10:00",a', ["2020-01-31 10:00"], ["a"]),
        ("string", "'it\\'s 5%, {ok}\\n',a\n007,b\nNA,b", ["it's 5%, {ok}\n", "007", "NA"], ["a", "b", "b"]),
        ("{10%, very good}", "10%,a\nvery good,b", ["10%", "very good"], ["a", "b"]),
    ],
)
def test_what_the_format_allows(kind, rows, x, c, tmp_path):
    table = read(tmp_path, kind, rows)
    assert table.rows.astype(object).where(table.rows.notna(), None).to_dict("list") == {"the x": x, "c": c}
    assert (table.label_column, table.rows["c"].dtype) == ("c", "category")
    assert bool(table.notes) == ("{5}" in rows or "{2}" in rows)


@pytest.mark.parametrize(
    ("kind", "rows", "message"),
    [
        ("numeric", "1,a\n2,e", "line 9: 'e' is not among the values declared for 'c'"),
        ("numeric", "1,a,3", "line 8: 3 values for 2 attributes"),
        ("numeric", "{2 1}", "line 8: a sparse row"),
        ("string", "'open,a", "line 8: a quotation mark is never closed"),
        ("relational", "1,a", "line 4: 'the x' is of the type 'relational'"),
        ("real\n@attribute c real", "1,2,a", "two columns named 'c'"),
    ],
)
def test_faults_are_named(kind, rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, kind, rows)
