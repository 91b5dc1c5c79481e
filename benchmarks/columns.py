"""The column plan: CPU time against width, peak memory, and the time for one row."""

import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

from domainbridge.encode.plan import plan_columns

SIZES = (3, 10, 50, 200, 1000, 8)


def mixed_table(rows, numbers, categories, seed=0):
    rng = np.random.default_rng(seed)
    coded = {
        f"k{at}": np.char.add("v", rng.integers(SIZES[at % len(SIZES)], size=rows).astype(str))
        for at in range(categories)
    }
    table = pd.DataFrame(rng.normal(size=(rows, numbers)).round(3)).add_prefix("x")
    return pd.concat([table, pd.DataFrame(coded)], axis=1)


def with_text(table, seed=0):
    words = np.char.add("word", np.random.default_rng(seed).integers(2000, size=(len(table), 8)).astype(str))
    return table.assign(note=[" ".join(row) for row in words])


def cpu_seconds(work, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def main():
    print(
        "| Rows | Numbers | Categories | Planning (s) | Applying (s) | Peak / table |\n|---|---|---|---|---|---|"
    )
    for shape in [(100_000, 30, 18), (500, 2_000, 200), (500, 20_000, 2_000)]:
        source, target = mixed_table(*shape), mixed_table(*shape, seed=1)
        planning = cpu_seconds(partial(plan_columns, [source], [target]))
        plan = plan_columns([source], [target])
        applying = cpu_seconds(partial(plan, target))
        tracemalloc.start()
        plan(target)
        peak = tracemalloc.get_traced_memory()[1] / target.memory_usage(deep=True).sum()
        tracemalloc.stop()
        print(
            f"| {' | '.join(f'{size:,}' for size in shape)} | {planning:.2f} | {applying:.2f} | {peak:.1f} |"
        )
    table = mixed_table(5_000, 30, 18)
    for name, rows in {"30 numbers and 18 categories": table, "and a text": with_text(table)}.items():
        one_row = partial(plan_columns([rows], []), rows[:1])
        print(f"One row, {name}: {1000 * cpu_seconds(one_row, 500):.2f} ms")


if __name__ == "__main__":
    main()
