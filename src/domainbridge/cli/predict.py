"""``domainbridge predict``."""

from pathlib import Path

from domainbridge.cli import options, printing
from domainbridge.encode.pretrained.context import encoding


def predict(
    model: Path,
    file: str,
    /,
    *,
    output: options.Output,
    risk: options.Risk = options.DEFAULT_RISK,
    device: options.Device = "cpu",
    json: options.Json = False,
    table: options.Batch = options.DEFAULT_BATCH,
) -> None:
    """Label more rows from the target's place with a saved model, and say if they have drifted.

    Parameters
    ----------
    model
        A file written by adapt, train or update with --save.
    file
        The rows to label. A CSV, Parquet or svmlight file may be larger than memory.
    output
        The CSV file of predictions to write.
    """
    with printing.progress() as progress, encoding(device=device):
        from domainbridge.jobs.predict import predict_file

        summary = predict_file(model, file, output, table, **risk.choices(), progress=progress)
    if json:
        printing.print_json(summary.to_dict())
        return
    printing.print_fields(
        [
            ("Read", f"{summary.file}: {printing.counted(summary.rows, 'row')}"),
            ("Notes", summary.notes),
            ("Method", summary.method),
            ("Predicted", printing.class_counts(summary.predicted_classes)),
            ("Quality", summary.check.labelled_rows and summary.check.quality_sentence()),
            ("Wrote", summary.output),
        ]
    )
