import json
import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from domainbridge import CORAL, InputError, diagnose, write_report
from domainbridge.report.page import render_report
from tests.toys import blobs

HOSTILE = "</style></title><script>document.title='ran'</script><img src=x>{{7*7}}"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# Frames give exact widths, which a headless window does not below 500 pixels.
PROBE = """<body onload="document.body.textContent = JSON.stringify([...document.querySelectorAll('iframe')].map(
  ({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    verdict: page.getElementById('verdict').innerText,
    dots: [...page.querySelectorAll('circle')].filter(dot => dot.getBoundingClientRect().width > 1).length,
    cells: page.querySelectorAll('.matrix td').length,
    active: page.querySelectorAll('script, img').length,
    fetched: page.defaultView.performance.getEntriesByType('resource').length,
})))">"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def diagnosis(names, *, key=True, **options):
    """With a hostile column that both moves and leaks, and cells that must not be shown."""
    toy, names = blobs(max(200, 6 * len(names)), 12, len(names), separation=3), np.array(names, object)
    source, target = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(**{HOSTILE: 1000.5 + y + shift, "city": np.resize(cities, len(y))})
        for X, y, shift, cities in (
            (toy.X_source, toy.y_source, 0, ["secretville", "hushtown"]),
            (toy.X_target, toy.y_target, 90, ["secretville"]),
        )
    )
    data = {"X": source, "y": names[toy.y_source], "X_target": target}
    return diagnose(CORAL().fit(**data), **data, answer_key=names[toy.y_target] if key else None, **options)


@pytest.fixture(scope="module")
def two():
    return diagnosis(["<b>yes</b>", "no\x1b[2J\u202e" + "o" * 300])


def test_user_text_stays_text(two):
    html = render_report(two, title=HOSTILE, row_names=['"><i onclick=x>'] * 160, notes=[HOSTILE, "\udcff"])
    page = Page(html)
    assert not page.tags & {"script", "img", "a", "link", "iframe"}
    assert not page.attributes & {"src", "href", "onclick"}
    assert all(text in page.text for text in (HOSTILE, "<b>yes</b>", '"><i onclick=x>', r"no\x1b[2J\u202e"))
    assert not {"\x1b", "\u202e", "\udcff"} & set(html)


def test_no_cell_is_shown(two):
    html = render_report(two)
    assert "<bdi>city</bdi>" in html
    assert not any(cell in html for cell in ("secretville", "hushtown", "1000.5", "1090.5"))


def test_measured_parts_appear_only_with_a_measurement(two):
    measured, estimated = render_report(two), render_report(diagnosis([-1, 1], key=False))
    for part in 'id="measured"', 'id="confusion"':
        assert part in measured and part not in estimated
    assert f"{two.measured.accuracy:.1%}" in measured
    assert "Estimated, not measured" in estimated and "<bdi>-1</bdi>" in estimated


def test_a_short_diagnosis_has_a_page_too():
    page = Page(render_report(diagnosis([0, 1], full=False)))
    assert "circle" not in page.tags and "Class shares" in page.text


def test_hundreds_of_classes_keep_the_page_small():
    html = render_report(diagnosis(range(120)))
    assert "60 classes in the most mistakes" in html and len(html) < 500_000


def test_a_failure_leaves_the_earlier_page(two, tmp_path):
    write_report(two, tmp_path / "report.html")
    with pytest.raises(InputError, match="each of the 160 target rows"):
        write_report(two, tmp_path / "report.html", row_names=["one"])
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == render_report(two)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
def test_in_a_browser_wide_and_narrow(two, tmp_path):
    reports = {"two": two, "fifty": diagnosis([f"a class with a long name {number}" for number in range(50)])}
    for name, each in reports.items():
        write_report(
            each, tmp_path / f"{name}.html", title=HOSTILE, row_names=["id" * 40] * each.target_counts.sum()
        )
    frames = [(name, width) for name in reports for width in (1280, 360)]
    probe = tmp_path / "probe.html"
    probe.write_text(
        PROBE + "".join(f'<iframe src="{name}.html" width="{width}"></iframe>' for name, width in frames)
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"  # Chromium refuses to start as root otherwise.
    command = [CHROMIUM, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    for (name, _), seen in zip(frames, json.loads(Page(shown).text), strict=True):
        report = reports[name]
        pictures, size = 3 if name == "two" else 2, len(report.classes)
        dots = pictures * len(report.details.pictures.codes)
        expected = {"verdict": report.verdict, "dots": dots, "cells": size**2 + 1}
        assert seen == {"overflow": 0, "active": 0, "fetched": 0, **expected}
