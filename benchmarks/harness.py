"""Timing, made-up problems and Markdown tables, shared by the benchmarks."""

import gc
import os
import resource
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

DATA_VARIABLE = "DOMAINBRIDGE_DATA_SETS"
ORIGINALS = Path(os.environ.get(DATA_VARIABLE, "data"), "originals").resolve()
COMMAND = [sys.executable, "-m", "domainbridge"]
_REPEAT_SECONDS = 1.0
_RSS_UNITS_A_MB = 2**20 if sys.platform == "darwin" else 2**10
# A child's peak memory counts what its parent held at the fork, so a small parent starts it.
_MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Measurement:
    result: Any
    seconds: float
    #: Peak memory that the work allocated through Python and NumPy; the input is not counted.
    megabytes: float


def timed(work):
    """The seconds that `work` takes, and what it returns."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_time(work, most=5):
    """The shortest of up to `most` runs, stopping once a second has been spent."""
    times = []
    while len(times) < most and sum(times) < _REPEAT_SECONDS:
        times.append(timed(work)[0])
    return min(times)


def measure(work, *, once_over=10.0):
    """One traced run for memory, which also warms up, then untraced runs for time unless that one was long."""
    gc.collect()
    tracemalloc.start()
    (seconds, result), peak = timed(work), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Measurement(result, seconds if seconds > once_over else best_time(work), peak / 2**20)


def process(arguments, repeats=1):
    """A command's least time in seconds, and its peak memory in MB."""
    command = [sys.executable, "-c", _MEASURE, *map(os.fspath, arguments)]
    least, peak = min(tuple(map(float, subprocess.check_output(command).split())) for _ in range(repeats))
    return least, peak / _RSS_UNITS_A_MB


def _with_peak(work):
    return work(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_UNITS_A_MB


def in_own_process(work):
    """What `work` returns, and the peak MB of a process that does nothing else, its input included."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_with_peak, work).result()


@dataclass(frozen=True)
class Pair:
    X_source: Any
    y_source: np.ndarray
    X_target: Any
    y_target: np.ndarray

    def fit(self, model, labels=0):
        """Fit, showing the first `labels` target labels."""
        shown = np.where(np.arange(len(self.y_target)) < labels, self.y_target, np.nan) if labels else None
        return model.fit(self.X_source, self.y_source, X_target=self.X_target, y_target=shown)

    def accuracy(self, predicted):
        return 100 * float(np.mean(np.asarray(predicted) == self.y_target))

    def score(self, model):
        return self.accuracy(self.fit(model).predict(self.X_target))

    def run(self, make, **options):
        """Measure a fit and a prediction of the target; the result is the accuracy."""
        return measure(lambda: self.score(make()), **options)


def dense_pair(rows, width=256, classes=10, dtype=np.float32, seed=0):
    """Overlapping classes in 32 hidden directions, plus noise. The target is tilted, rescaled and moved."""
    world = np.random.default_rng(seed)
    centres, mixing = 0.55 * world.normal(size=(classes, 32)), world.normal(size=(32, width)) / 32**0.5
    tilted = (np.eye(32) + 0.08 * world.normal(size=(32, 32))) @ mixing * world.uniform(0.7, 1.4, width)
    sides = []
    for view, offset in ((mixing, 0), (tilted, 0.5 * world.normal(size=width))):
        labels, table = world.integers(classes, size=rows), np.empty((rows, width), dtype)
        for start in range(0, rows, 50_000):
            part = labels[start : start + 50_000]
            hidden = centres[part] + world.standard_normal((len(part), 32), np.float32)
            noise = world.standard_normal((len(part), width), np.float32)
            table[start : start + 50_000] = hidden @ view + offset + 0.5 * noise
        sides += [table, labels]
    return Pair(*sides)


def text_pair(rows, width=200_000, classes=4, words=80, seed=0):
    """Word counts with Zipf frequencies. Classes and domains each favour some words."""
    rng = np.random.default_rng(seed)
    base = 1 / np.arange(10, width + 10)
    topics = np.exp(0.45 * rng.normal(size=(classes, width)))
    sides = []
    for _ in range(2):
        labels, style = rng.integers(classes, size=rows), np.exp(0.6 * rng.normal(size=width))
        drawn = np.empty((rows, words), np.int32)
        for label, topic in enumerate(topics):
            chances = base * topic * style
            drawn[labels == label] = rng.choice(
                width, (np.sum(labels == label), words), p=chances / chances.sum()
            )
        starts = np.arange(0, drawn.size + 1, words, dtype=np.int32)
        counts = sparse.csr_array(
            (np.ones(drawn.size, np.float32), drawn.ravel(), starts), shape=(rows, width)
        )
        counts.sum_duplicates()
        sides += [counts, labels]
    return Pair(*sides)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(title, header, rows):
    """Print each row as soon as `rows` yields it."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
