import csv
import errno
import os
import signal
import stat
import subprocess
import sys

import pandas as pd
import pytest

from domainbridge.cli import main
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.store.atomic import atomic_path, check_outputs
from tests.tables import numbers, written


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
    (outside := tmp_path / "outside.parquet").touch()
    (folder / "part.1.parquet").symlink_to(outside)
    (loop := tmp_path / "loop.csv").symlink_to(loop)
    for output in (outside, data, hard, soft, folder / ".." / "data.csv", folder / "part.0.parquet"):
        with pytest.raises(InputError, match="also an input"):
            check_outputs([output], [data, folder])
    for outputs, message in [
        ([data, soft], "two outputs"),
        ([folder], "is a folder"),
        ([tmp_path / "a/b"], "not exist"),
        ([loop], "leads back to itself"),
        ([tmp_path / ("x" * 300)], "too long"),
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


def test_a_write_protected_file_is_not_replaced(tmp_path, monkeypatch):
    (output := tmp_path / "final.csv").touch(mode=0o444)
    monkeypatch.setattr(
        os, "access", lambda path, _: bool(path.stat().st_mode & 0o200)
    )  # Root may write anywhere.
    with pytest.raises(InputError, match=r"final\.csv is write-protected"):
        check_outputs([output], [])


@pytest.mark.parametrize(
    ("name", "before", "status", "content"),
    [
        ("SIGHUP", "SIG_DFL", -signal.SIGHUP, "earlier"),
        ("SIGTERM", "SIG_DFL", -signal.SIGTERM, "earlier"),
        ("SIGUSR1", "SIG_DFL", -signal.SIGUSR1, "earlier"),
        ("SIGHUP", "SIG_IGN", 0, "new"),
    ],
)
def test_a_signal_leaves_no_partial_file(name, before, status, content, tmp_path):
    (output := tmp_path / "out.csv").write_text("earlier")
    program = f"""
import signal, sys
from domainbridge.store.atomic import atomic_path
signal.signal(signal.{name}, signal.{before})
with atomic_path(sys.argv[1]) as temporary:
    temporary.write_text("new")
    signal.raise_signal(signal.{name})
"""
    assert subprocess.run([sys.executable, "-c", program, output], check=False).returncode == status
    assert [file.read_text() for file in tmp_path.iterdir()] == [content]


def test_a_file_that_the_shell_opened_is_appended_to(tmp_path):
    (log := tmp_path / "log.txt").write_text("earlier\n")
    with log.open("a") as stream:
        write_csv(pd.DataFrame({"row": [1]}), f"/dev/fd/{stream.fileno()}")
        stream.write("later\n")
    assert log.read_text() == "earlier\nrow\n1\nlater\n"


def test_predictions_on_standard_output_and_an_option_between_files(tmp_path, capfd):
    file = str(written(numbers(), tmp_path / "a.csv"))
    assert (
        main(["adapt", file, "--label", "label", file, "--method", "source-only", "-o", "/dev/stdout"]) == 0
    )
    printed = capfd.readouterr()
    assert [line.split(",")[0] for line in printed.out.splitlines()] == ["row", *map(str, range(1, 81))]
    assert "Method" in printed.err
