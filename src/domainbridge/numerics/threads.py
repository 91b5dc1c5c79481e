"""Sharing the cores between NumPy's BLAS, SciPy's BLAS and our own passes over rows."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import scipy.linalg
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would mostly wait for Python's lock, and each holds a chunk.
_MOST_THREADS = 8
# Fewer do not repay the start of the threads.
_FEWEST_ITEMS = 4


class _Blas:
    """Some BLAS libraries. Their thread count belongs to the whole process, so one caller at a time sets it."""

    def __init__(self, libraries: ThreadpoolController) -> None:
        self._libraries, self._taken = libraries, RLock()
        self._depth, self._cores, self._limit = 0, 1, ExitStack()

    @contextmanager
    def borrowed(self) -> Iterator[int]:
        """Keep them to one thread, and yield the number of cores that this frees for the caller's thread."""
        if not self._taken.acquire(blocking=False):
            yield 1
            return
        # Generators hold it too, so nested uses need not end in order.
        self._depth += 1
        try:
            if self._depth == 1:
                self._cores = min((each["num_threads"] for each in self._libraries.info()), default=1)
                self._limit.enter_context(self._libraries.limit(limits=1))
            yield self._cores
        finally:
            self._depth -= 1
            if not self._depth:
                self._limit.close()
            self._taken.release()


@cache
def _blas(*, of_scipy: bool) -> _Blas:
    """The BLAS that SciPy's wheel bundles, in scipy.libs or scipy/.dylibs, if any; or else NumPy's."""
    libraries, home = (
        ThreadpoolController().select(user_api="blas"),
        str(Path(scipy.__file__).resolve().parent),
    )
    paths = [each["filepath"] for each in libraries.info() if each["filepath"].startswith(home) == of_scipy]
    return _Blas(libraries.select(filepath=paths))


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Run SciPy's own BLAS on one thread; usable as a decorator.

    NumPy's and SciPy's wheels each bring a BLAS whose idle threads spin. Alternating between the two made
    fits several times slower on two cores than on one. The large products are all NumPy's.
    """
    with _blas(of_scipy=True).borrowed():
        yield


@contextmanager
def one_core() -> Iterator[int]:
    """For algebra too small to share out. Threads that it woke would spin, and slow the next pass over rows.

    `in_threads` still has all cores within it.
    """
    with _blas(of_scipy=False).borrowed() as cores:
        yield cores


def in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], *, fewest: int = _FEWEST_ITEMS
) -> Iterator[Result]:
    """``map(function, items)`` on the threads that NumPy's BLAS may use, with few results waiting at a time.

    BLAS would spread only the products over the cores. This spreads the steps between them too.
    """
    if len(items) < fewest:
        yield from map(function, items)
        return
    with one_core() as cores:
        threads = min(cores, _MOST_THREADS)
        yield from map_ahead(function, items, threads=threads, ahead=2 * threads)


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of jobs that do not depend on each other. Put the longest first."""
    return list(in_threads(lambda job: job(), jobs, fewest=2))


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], *, threads: int, ahead: int
) -> Iterator[Result]:
    """``map(function, items)``, with the `threads` at work on up to `ahead` items beyond the one yielded."""
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting = deque[Future[Any]]()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
