"""`predict` on a CSV file larger than this machine's memory. It needs that much disk, so it runs only by name."""

import tempfile
from pathlib import Path

import psutil

from benchmarks.commands import ROWS, repeat_rows, write_table
from benchmarks.harness import COMMAND, print_table, process


def streamed(folder):
    source, target = write_table(folder / "a.csv", 1000), write_table(folder / "b.csv", ROWS, shift=0.3)
    model, output, memory = folder / "model.npz", folder / "out.csv", psutil.virtual_memory().total
    process([*COMMAND, "adapt", source, target, "--label", "label", "-o", output, "--save", model])
    huge = repeat_rows(target, int(1.1 * memory / target.stat().st_size) + 1)
    seconds, peak = process([*COMMAND, "predict", model, huge, "-o", output])
    with output.open("rb") as lines:
        yield memory / 2**30, huge.stat().st_size / 2**30, sum(1 for _ in lines) - 1, seconds, peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        header = ("Memory, GiB", "File, GiB", "Rows written", "Seconds", "Peak MB")
        print_table("`predict` on a file larger than memory", header, streamed(Path(name)))
