"""``domainbridge check``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from domainbridge.cli import options, printing
from domainbridge.encode.pretrained.context import encoding

_Batches = Annotated[
    str, Parameter(help="The files to check, the oldest first. Each may be larger than memory.")
]


def check(
    model: Path,
    /,
    *files: _Batches,
    by: str | None = None,
    period: Literal["day", "week", "month", "quarter", "year"] | None = None,
    tolerance: float | None = None,
    report: Path | None = None,
    device: options.Device = "cpu",
    json: options.Json = False,
    table: options.Batch = options.DEFAULT_BATCH,
) -> int:
    """Say whether new batches have drifted, and how well a saved model does on them. Exits 1 if one has.

    Parameters
    ----------
    model
        A file written by adapt, train or update with --save.
    by
        A column whose values tell the batches apart, such as a month. By default each file is a batch.
    period
        Group the dates in the --by column by day, week, month, quarter or year.
    tolerance
        The largest drift, from 0 to 1, that is no alarm. The default is 0.1.
    report
        Also write drift and quality over time to this file, as one HTML page.
    """
    with printing.progress() as progress, encoding(device=device):
        from domainbridge.jobs.check import TOLERANCE, check_batches

        limit = TOLERANCE if tolerance is None else tolerance
        summary = check_batches(
            model, files, table, by=by, period=period, tolerance=limit, report=report, progress=progress
        )
    if json:
        printing.print_json(summary)
        return int(summary.drifted)
    printing.print_table(
        ["Batch", "Rows", "Drift", "Quality", "Changed most"],
        (
            [
                each.name,
                f"{each.rows:,}",
                f"{each.drift:.2f}{' DRIFTED' if each.drifted else ''}",
                each.quality or "unknown",
                each.changes() or "-",
            ]
            for each in summary.batches
        ),
    )
    printing.print_line()
    printing.print_fields([("Notes", summary.notes), ("Wrote", summary.report)])
    printing.print_line(summary.verdict)
    return int(summary.drifted)
