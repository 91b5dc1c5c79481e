"""``domainbridge adapt``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from domainbridge.cli import options, printing

if TYPE_CHECKING:
    from domainbridge.jobs.adapt import AdaptSummary


def adapt(
    *files: options.Files,
    output: options.Output,
    method: str = "auto",
    settings: options.Settings = (),
    class_shares: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = (),
    risk: options.Risk = options.DEFAULT_RISK,
    report: Path | None = None,
    show_items: bool = False,
    save: Path | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    json: options.Json = False,
    tables: options.Tables = options.DEFAULT_TABLES,
) -> None:
    """Label a target's rows, and say how far to trust the labels.

    Parameters
    ----------
    output
        The CSV file of predictions to write.
    method
        One of those that "domainbridge methods" lists. The default is auto.
    class_shares
        The target's class shares, if you know them: yes=0.2,no=0.8.
    report
        Also write the checks to this file, as one HTML page.
    show_items
        Show the least certain and the unfamiliar images or texts in the report, which then holds them.
    device
        Encode and fit on a GPU, such as cuda or cuda:1. Needs PyTorch.
    scheduler
        Fit on the Dask cluster at this address. The files must be Parquet files or folders of them.
    save
        Also write the model to this file, for predict, check and update.
    """
    sources, target = options.split_files(files)
    parameters, shares = options.parse_settings(settings), options.parse_shares(class_shares)
    with printing.progress() as progress:
        from domainbridge.jobs.adapt import adapt_files

        summary = adapt_files(
            sources,
            target,
            output,
            tables,
            method=method,
            parameters=parameters,
            class_shares=shares,
            **risk.choices(),
            report=report,
            show_items=show_items,
            save=save,
            device=device,
            scheduler=scheduler,
            progress=progress,
        )
    print_summary(summary, as_json=json)


def print_summary(summary: "AdaptSummary", *, as_json: bool = False) -> None:
    if as_json:
        printing.print_json(summary.to_dict())
        return
    written = [
        summary.output,
        summary.report,
        summary.model and printing.saved_model(summary.model, summary.model_holds),
    ]
    printing.print_fields(
        [
            ("Source", printing.file_lines(summary.sources)),
            ("Target", printing.file_lines([summary.target])),
            ("Columns", f"{summary.columns:,} used; the label is {summary.label!r}"),
            ("Left out", printing.left_out_lines(summary.left_out)),
            ("Notes", summary.notes),
            ("Method", summary.method),
            ("Predicted", printing.class_counts(summary.predicted_classes)),
            ("Wrote", [path for path in written if path]),
        ]
    )
    printing.print_line()
    for line in summary.diagnosis.summary():
        printing.print_line(line)
