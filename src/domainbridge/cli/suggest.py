"""``domainbridge suggest``."""

from domainbridge.cli import options, printing
from domainbridge.encode.pretrained.context import encoding

_MOST_CLASSES = 20


def suggest(
    *files: options.Files,
    output: options.Output,
    rows: int | None = None,
    audit: bool = False,
    method: str = "auto",
    settings: options.Settings = (),
    device: options.Device = "cpu",
    json: options.Json = False,
    tables: options.Tables = options.DEFAULT_TABLES,
) -> None:
    """Pick the target rows most worth labelling, in a file to fill in and pass to adapt as --labels.

    Parameters
    ----------
    output
        The file to write: CSV, or .xlsx with the classes in a drop-down.
    rows
        How many rows to pick. The default is 20, or 100 for an audit.
    audit
        Draw a probability sample, whose labels both measure the model and improve it.
    method
        The method that the labels are for. The default is auto.
    """
    sources, target = options.split_files(files)
    parameters = options.parse_settings(settings)
    with printing.progress() as progress, encoding(device=device):
        from domainbridge.jobs.suggest import suggest_files

        summary = suggest_files(
            sources,
            target,
            output,
            tables,
            rows=rows,
            audit=audit,
            method=method,
            parameters=parameters,
            progress=progress,
        )
    if json:
        printing.print_json(summary)
        return
    carried = f", and {summary.carried_rows:,} already labelled" if summary.carried_rows else ""
    more = ", ..." if len(summary.classes) > _MOST_CLASSES else ""
    steps = [
        f"Fill in its column {summary.label!r}, then run adapt with --labels and this file.",
        "Work from the top and skip no row. If you stop early, the intervals are wider and still hold."
        if audit
        else "These rows are not a random sample, so they are no measure of accuracy. For that, use --audit.",
    ]
    printing.print_fields(
        [
            ("Left out", printing.left_out_lines(summary.left_out)),
            ("Notes", summary.notes),
            ("Wrote", f"{summary.output}: {printing.counted(len(summary.rows), 'row')} to label{carried}"),
            ("Classes", ", ".join(map(str, summary.classes[:_MOST_CLASSES])) + more),
            ("Next", steps),
        ]
    )
