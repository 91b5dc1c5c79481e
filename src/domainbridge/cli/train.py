"""``domainbridge train``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from domainbridge.cli import options, printing
from domainbridge.encode.pretrained.context import encoding

_Sources = Annotated[
    str, Parameter(help="One or more labelled files. FILE:SHEET or FILE:X,y picks part of a file.")
]


def train(
    *sources: _Sources,
    save: Path,
    settings: options.Settings = (),
    device: options.Device = "cpu",
    json: options.Json = False,
    tables: options.Sources = options.DEFAULT_SOURCES,
) -> None:
    """Save a model of labelled rows alone, to be updated where the target is.

    Parameters
    ----------
    save
        The model file to write. It holds no row.
    """
    parameters = options.parse_settings(settings)
    with printing.progress() as progress, encoding(device=device):
        from domainbridge.jobs.train import train_files

        summary = train_files(sources, save, tables, parameters=parameters, progress=progress)
    if json:
        printing.print_json(summary)
        return
    quality = (
        f"RMSE {summary.source_rmse:.3g}"
        if summary.source_accuracy is None
        else f"accuracy {summary.source_accuracy:.1%} (always the commonest class: {summary.majority_share:.1%})"
    )
    printing.print_fields(
        [
            ("Source", printing.file_lines(summary.sources)),
            ("Columns", f"{summary.columns:,} used; the label is {summary.label!r}"),
            ("Left out", printing.left_out_lines(summary.left_out)),
            ("Notes", summary.notes),
            ("Quality", f"On held-out rows of the source: {quality}. Elsewhere it may be worse."),
            ("Wrote", printing.saved_model(summary.model, summary.model_holds)),
        ]
    )
