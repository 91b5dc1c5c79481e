"""``domainbridge compare``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from domainbridge.cli import options, printing
from domainbridge.encode.pretrained.context import encoding

if TYPE_CHECKING:
    from domainbridge.jobs.compare import CompareSummary

_ALWAYS_SHOWN = (
    "method",
    "estimated_accuracy",
    "estimated_accuracy_range",
    "accuracy",
    "seconds",
    "collapsed",
    "warning",
    "error",
)


def compare(
    *files: options.Files,
    methods: Annotated[tuple[str, ...], Parameter(name=["--methods", "--method"])] = (),
    scores: tuple[str, ...] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    device: options.Device = "cpu",
    json: options.Json = False,
    tables: options.Tables = options.DEFAULT_TABLES,
) -> None:
    """Run the methods side by side, and rank them without target labels.

    Parameters
    ----------
    methods
        Names from "domainbridge methods", separated by commas. The default is all; source-only always runs.
    scores
        More label-free scores to show, which take a second fit: importance-weighted, reverse-validation,
        information, neighbourhood-density, mixval, nuclear-norm, atc.
    jobs
        How many methods to run at once. The default is one for each core, up to 8.
    scheduler
        Run the methods on the Dask cluster at this address.
    output
        Also write the table to this CSV file.
    """
    sources, target = options.split_files(files)
    with printing.progress() as progress, encoding(device=device):
        from domainbridge.jobs.compare import compare_files

        summary = compare_files(
            sources,
            target,
            tables,
            output=output,
            methods=_names(methods),
            scores=_names(scores),
            n_jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    (printing.print_json if json else _print_summary)(summary)


def _names(items: tuple[str, ...]) -> list[str]:
    return [name.strip() for item in items for name in item.split(",") if name.strip()]


def _print_summary(summary: "CompareSummary") -> None:
    ran = [line for line in summary.methods if line["seconds"] is not None]
    ranking = (_print_regressors if "estimated_rmse" in ran[0] else _print_classifiers)(summary, ran)
    printing.print_line()
    if summary.accuracy_rows:
        ranking.append(f"The answer key ({summary.accuracy_rows:,} rows) is used only for what is Measured.")
    collapsed = ", ".join(line["method"] for line in ran if line.get("collapsed"))
    printing.print_fields(
        [
            ("Ranking", ranking),
            ("Collapsed", collapsed and f"{collapsed}: nearly every row in one class, so ranked last"),
            ("Warnings", [f"{line['method']}: {line['warning']}" for line in ran if line["warning"]]),
            ("Failed", [f"{line['method']}: {line['error']}" for line in summary.methods if line["error"]]),
            ("Left out", printing.left_out_lines(summary.left_out)),
            ("Notes", summary.notes),
            ("Wrote", summary.output),
        ]
    )


def _print_regressors(summary: "CompareSummary", ran: list[dict[str, Any]]) -> list[str]:
    """Print the table, and return what it is ranked by."""
    from domainbridge.assess.comparison import FEWEST_LABELS
    from domainbridge.assess.quantity.findings import figure

    titles = {
        "estimated_rmse": "Estimated RMSE",
        "rmse": "Measured RMSE",
        "mae": "MAE",
        "r2": "R²",
        "seconds": "Seconds",
    }
    names = [name for name in ran[0] if name not in ("method", "warning", "error")]
    printing.print_table(
        ["Method", *(titles.get(name, name.replace("_", "-")) for name in names)],
        [
            [line["method"], *("-" if line[name] is None else figure(line[name]) for name in names)]
            for line in ran
        ],
    )
    if summary.labelled_rows >= FEWEST_LABELS:
        return [
            f"By cross-validation on the {summary.labelled_rows:,} labelled target rows. Small gaps mean little."
        ]
    return [
        "By the error on held-out source rows, weighted by how like the target they are. That cannot see an "
        "offset or a new level, so the target's error may be far larger. To measure it, label ten target rows."
    ]


def _print_classifiers(summary: "CompareSummary", ran: list[dict[str, Any]]) -> list[str]:
    scores = [name for name in summary.methods[0] if name not in _ALWAYS_SHOWN]
    measured = ["Measured"] if summary.accuracy_rows else []
    header = [
        "Method",
        "Estimated",
        "Range",
        *(name.replace("_", "-") for name in scores),
        *measured,
        "Seconds",
    ]
    printing.print_table(header, [_cells(line, scores) for line in ran])
    return [
        "By estimated accuracy, which is not a measurement. Small gaps mean little: "
        "keep the default method, auto, unless another is 10 points ahead."
    ]


def _cells(line: dict[str, Any], scores: list[str]) -> list[str]:
    def shown(name: str, form: str) -> str:
        return "-" if line[name] is None else form.format(line[name])

    return [
        line["method"],
        shown("estimated_accuracy", "{:.0%}"),
        shown("estimated_accuracy_range", "{0[0]:.0%} to {0[1]:.0%}"),
        *(shown(name, "{:.3f}") for name in scores),
        *([shown("accuracy", "{:.1%}")] if "accuracy" in line else []),
        shown("seconds", "{:.2f}"),
    ]
