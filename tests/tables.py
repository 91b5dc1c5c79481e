"""A small table with one column of each kind, and ways to write it."""

import numpy as np
import pandas as pd

_WORDS = {
    "well": ["feels", "fine", "walks", "daily", "sleeps", "calm", "eats", "works"],
    "sick": ["pain", "rest", "short", "breath", "tired", "dizzy", "chest", "cough"],
}


def patients(rows=80, seed=0):
    rng = np.random.default_rng(seed)
    sick = rng.random(rows) < 0.5
    labels = np.where(sick, "sick", "well")

    def note(label):
        words = [
            rng.choice(_WORDS[label if rng.random() < 0.7 else rng.choice(list(_WORDS))]) for _ in range(6)
        ]
        return f"{' '.join(words[:3])}, {' '.join(words[3:])}"

    return pd.DataFrame(
        {
            "PatientId": [f"{seed}{row:04}" for row in range(rows)],
            "seen": pd.date_range(f"{2020 + seed}-01-01", periods=rows).strftime("%Y-%m-%d"),
            "age": rng.integers(30, 60, rows) + 10 * sick,
            "BodyWeight": (rng.normal(1000, 200, rows) + 300 * sick).round(2),
            "change": (rng.normal(-0.5, 1, rows) + sick).round(2),
            "city": rng.choice(["Zürich", "São Paulo", "Oslo"], rows),
            "note": [note(label) for label in labels],
            "label": labels,
        }
    )


def numbers(rows=80, seed=0):
    """The same without the columns that only a table can hold."""
    return patients(rows, seed)[["age", "BodyWeight", "change", "label"]]


def written(frame, path, **settings):
    frame.to_csv(path, index=False, **settings)
    return path


def label_names(inputs, codes):
    """Codes as the classes that they stand for, and None for no label."""
    names = inputs.task.outcome.names.tolist()
    return [names[code] if code >= 0 else None for code in codes]


def answer_key(inputs):
    """The hidden label of each target row, or None if there is no key."""
    if inputs.task.key is None:
        return None
    codes = np.full(len(inputs.ids), -1)
    codes[inputs.task.key.rows] = inputs.task.key.labels
    return label_names(inputs, codes)
