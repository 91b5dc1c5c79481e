"""``domainbridge update``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from domainbridge.cli import options, printing
from domainbridge.encode.pretrained.context import encoding


def update(
    model: Path,
    file: str,
    /,
    *,
    save: Path | None = None,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    risk: options.Risk = options.DEFAULT_RISK,
    device: options.Device = "cpu",
    json: options.Json = False,
    table: options.UpdateBatch = options.DEFAULT_UPDATE,
) -> None:
    """Make a new model for a new batch, from a saved model and without its source.

    Parameters
    ----------
    model
        A file of the default method, written by adapt, train or update with --save. It is left as it is.
    file
        The new batch, with any labels.
    save
        The new model file to write.
    output
        The CSV file of predictions to write.
    """
    with printing.progress() as progress, encoding(device=device):
        from domainbridge.jobs.update import update_file

        summary = update_file(
            model, file, table, save=save, output=output, **risk.choices(), progress=progress
        )
    if json:
        printing.print_json(summary.to_dict())
        return
    before, after = summary.before, summary.after
    written = [summary.output, summary.model and printing.saved_model(summary.model, summary.model_holds)]
    printing.print_fields(
        [
            ("Read", f"{summary.file}: {printing.counted(before.rows, 'row')}"),
            (
                "Drift",
                before.drift is not None
                and f"{before.drift:.2f}" + (f": {before.changes()}" if before.drifted else ""),
            ),
            ("Notes", summary.notes),
            ("Predicted", printing.class_counts(summary.predicted_classes)),
            ("Wrote", [path for path in written if path]),
        ]
    )
    printing.print_line()
    if not summary.updated:
        printing.print_line(
            "The batch has not drifted and has no labels to learn from, so the model is unchanged."
        )
    # An estimate that has not seen the labels would make an update that they correct look like a loss.
    is_comparable = summary.updated and (before.labelled_rows or not summary.trained_on_target_rows)
    printing.print_line(
        after.quality_sentence() + (f" Before the update: {before.quality}." if is_comparable else "")
    )
