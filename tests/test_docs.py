"""Every Python and shell block of the README and the manual runs, and so do the examples."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from domainbridge.cli import main
from domainbridge.encode.pretrained.defaults import ENGLISH_MODEL, IMAGE_MODEL, MULTILINGUAL_MODEL
from domainbridge.jobs.demo import write_demo
from tests.pictures import real_model

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PRETRAINED = {"README.md": IMAGE_MODEL, "images.md": IMAGE_MODEL, "text.md": MULTILINGUAL_MODEL}
#: The first block of each of these writes sample files that the README uses.
SAMPLES = [ROOT / "docs" / "regression.md", ROOT / "docs" / "images.md"]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_code_blocks_run_in_order(page, tmp_path, monkeypatch):
    if page.name in PRETRAINED:
        real_model(PRETRAINED[page.name])
    write_demo(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    samples = [BLOCK.findall(each.read_text("utf-8"))[0] for each in SAMPLES if page.name == "README.md"]
    for language, code in samples + BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert (program, main(arguments)) == ("domainbridge", 0), line


def run_example(name, monkeypatch, capsys):
    """The percentages that an example prints, in order."""
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    return [float(figure) for figure in re.findall(r"([\d.]+)%", capsys.readouterr().out)]


def test_sensor_example(monkeypatch, capsys):
    *_, unadapted, adapted, helped = run_example("drifting_sensor", monkeypatch, capsys)
    assert min(adapted, helped) > unadapted + 10


def test_calibration_example(monkeypatch, capsys):
    _, unmoved, *unlabelled, line, helped = run_example("calibration_transfer", monkeypatch, capsys)
    assert max(line, helped) < min(unlabelled) <= max(unlabelled) < unmoved / 5


def test_monitoring_example(monkeypatch, capsys):
    *_, never_updated, updated = run_example("year_of_batches", monkeypatch, capsys)
    assert updated > max(never_updated + 20, 90)


def test_text_example(monkeypatch, capsys):
    *_, unadapted, adapted = run_example("text_from_a_new_source", monkeypatch, capsys)
    assert adapted > unadapted + 10


def test_encoder_example(monkeypatch, capsys):
    real_model(ENGLISH_MODEL)
    unadapted, adapted = run_example("pretrained_encoder", monkeypatch, capsys)
    assert adapted > max(unadapted, 80)
