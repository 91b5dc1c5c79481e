import csv
import errno
import stat

import pandas as pd
import pytest

from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.store.atomic import atomic_path, check_outputs


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left on device"), InputError),
    ],
)
def test_a_failed_write_leaves_the_earlier_file(fault, raised, tmp_path):
    (output := tmp_path / "out.csv").write_text("earlier")

    def runs():
        yield pd.DataFrame({"row": range(10_000)})
        raise fault

    with pytest.raises(raised):
        write_csv(runs(), output)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    (private := tmp_path / "private.csv").touch(mode=0o600)
    (link := tmp_path / "link.csv").symlink_to(private)
    with atomic_path(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert (private.read_text(), stat.S_IMODE(private.stat().st_mode)) == ("new", 0o600)


def test_outputs_that_are_refused(tmp_path):
    (data := tmp_path / "data.csv").touch()
    (hard := tmp_path / "hard.csv").hardlink_to(data)
    (soft := tmp_path / "soft.csv").symlink_to(data)
    (folder := tmp_path / "parts").mkdir()
    for output in (data, hard, soft, folder / ".." / "data.csv", folder / "part.0.parquet"):
        with pytest.raises(InputError, match="also an input"):
            check_outputs([output], [data, folder])
    for outputs, message in [
        ([data, soft], "two outputs"),
        ([folder], "is a folder"),
        ([tmp_path / "a/b"], "not exist"),
    ]:
        with pytest.raises(InputError, match=message):
            check_outputs(outputs, [])


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", " @SUM(A1)", "+cmd", "-2+3", "\t=A1", "a\r=b", "-1", "-1.5e3", "-", "a=b"]
    write_csv(pd.DataFrame({"=name": cells, "class": -1}), output := tmp_path / "out.csv")
    with output.open(newline="") as file:
        names, classes = zip(*csv.reader(file), strict=True)
    assert names == (
        "'=name",
        "'=1+1",
        "' @SUM(A1)",
        "'+cmd",
        "'-2+3",
        "'\t=A1",
        "a\n=b",
        "-1",
        "-1.5e3",
        "-",
        "a=b",
    )
    assert set(classes[1:]) == {"-1"}
