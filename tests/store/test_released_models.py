"""Files that a release saved must open in every later one. Add files to `models/`; never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from domainbridge import load, save
from domainbridge.jobs.predict import predict_file

MODELS = Path(__file__).parent / "models"
FILES = sorted(MODELS.glob("*/*.npz"))


def answers(model, rows, **domain):
    return getattr(model, "predict_proba", model.predict)(rows, **domain)


def stored_rows(given):
    if "frame" in given:
        return pd.DataFrame(given["frame"])
    if "entries" in given:
        values, rows, columns = given["entries"]
        return sparse.csr_array((values, (rows, columns)), shape=given["shape"])
    return np.array(given["array"])


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_predictions_are_as_saved(path):
    record = json.loads(path.with_name("expected.json").read_text())
    expected, model = record["models"][path.stem], load(path)
    rows = stored_rows(record["rows"][expected["rows"]])
    assert getattr(model, "classes_", np.empty(0)).tolist() == expected.get("classes", [])
    assert_allclose(answers(model, rows), expected["target"], atol=2e-4)
    assert_allclose(answers(model, rows, sample_domain=1), expected["source"], atol=2e-4)


@pytest.mark.parametrize("release", sorted(MODELS.iterdir()), ids=lambda path: path.name)
def test_each_release_has_its_files(release):
    record = json.loads((release / "expected.json").read_text())
    assert {path.stem for path in release.glob("*.npz")} == set(record["models"])


@pytest.mark.parametrize(
    "path", sorted(MODELS.glob("*/commands/*.npz")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)
def test_the_predict_command_answers_as_it_did(path, tmp_path):
    predict_file(path, path.with_suffix(".csv"), tmp_path / "out.csv")
    expected = pd.read_csv(path.with_name(f"{path.stem}-predictions.csv"))
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out.csv").iloc[:, :3], expected.iloc[:, :3], atol=2e-4
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_old_model_keeps_its_parameters_and_can_be_saved_again(path, tmp_path):
    stored = json.loads(np.load(path)["header"].tobytes())["parameters"]
    save(load(path), tmp_path / "again.npz")
    again = load(tmp_path / "again.npz")
    plain = {name: value for name, value in stored.items() if not isinstance(value, dict)}
    assert plain.items() <= again.get_params().items()
    record = json.loads(path.with_name("expected.json").read_text())
    expected = record["models"][path.stem]
    assert_allclose(
        answers(again, stored_rows(record["rows"][expected["rows"]])), expected["target"], atol=2e-4
    )


def test_a_transport_model_from_before_debiasing_refits_without_it():
    assert load(MODELS / "0.1.0" / "transport.npz").debias is False
    assert load(MODELS / "0.2.0" / "transport.npz").debias is True
