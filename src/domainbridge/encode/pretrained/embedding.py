"""The features of many images or texts. Each distinct one is encoded once, and only if the cache lacks it."""

from __future__ import annotations

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from domainbridge.encode.pretrained import context
from domainbridge.encode.pretrained.checkpoint import IMAGES, NEEDS_EXTRA, Checkpoint
from domainbridge.encode.pretrained.feature_cache import Cache, file_digest
from domainbridge.encode.pretrained.image_files import UnreadableImage, check_file, read_image
from domainbridge.errors import import_extra

# Raise this when an item would get other features, so that the old ones are not taken from the cache.
_CACHE_VERSION = 1
_ITEMS_A_RUN = 16_384
_STORED = np.dtype("<f4")


@dataclass(frozen=True)
class Embedding:
    """A row of unit length for each item. An unreadable image has NaN, and its reason under its position."""

    rows: np.ndarray
    faults: dict[int, str]


def embed(kind: str, checkpoint: Checkpoint, items: Sequence[Any], *, exact: bool = False) -> Embedding:
    """Encode `IMAGES` (paths or PIL images) or `TEXTS`. With `exact`, never in less than float32."""
    checkpoint.folder()  # The cache must not hide that the weights have changed.
    name = hashlib.sha256(repr((_CACHE_VERSION, checkpoint.sha256, checkpoint.prefix, exact)).encode())
    cache = Cache(f"{kind}-{name.hexdigest()[:24]}")
    network = partial(_network, kind, checkpoint, context.current().device, exact)
    rows, faults, done = np.empty((len(items), 0), np.float32), dict[int, str](), 0
    with (
        context.progress_bar() as progress,
        closing(_outcomes(items, cache, network)) as outcomes,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="PIL")  # Of large images and odd EXIF data.
        progress(kind, 0, len(items))
        for places, outcome in outcomes:
            if isinstance(outcome, UnreadableImage):
                faults.update(dict.fromkeys(places, str(outcome)))
            else:
                if not rows.size:
                    rows = np.full((len(items), len(outcome)), np.nan, np.float32)
                rows[places] = outcome
            done += len(places)
            progress(kind, done, len(items))
    return Embedding(rows, dict(sorted(faults.items())))


def describe_faults(faults: dict[int, str], images: Sequence[Any]) -> str:
    """Name the first few unreadable images, each with its reason."""
    named = (
        f"{images[at] if isinstance(images[at], Path) else f'image {at + 1}'} {why}"
        for at, why in islice(faults.items(), 5)
    )
    return f"{len(faults):,} of {len(images):,} images cannot be read: {'; '.join(named)}"


def _outcomes(
    items: Sequence[Any], cache: Cache, network: Callable[[], Any]
) -> Generator[tuple[list[int], np.ndarray | UnreadableImage]]:
    """Yield the positions of equal items, with their features or their fault."""
    for start in range(0, len(items), _ITEMS_A_RUN):
        places = defaultdict(list)
        for at in range(start, min(start + _ITEMS_A_RUN, len(items))):
            try:
                places[_content_key(items[at])].append(at)
            except UnreadableImage as fault:
                yield [at], fault
        for key, stored in cache.get(list(places)).items():
            yield places.pop(key), np.frombuffer(stored, _STORED)
        for key in list(places):  # Damaged images alone are no reason to load the network.
            if not (reason := _fault_of(items[places[key][0]])):
                break
            yield places.pop(key), reason
        if not (keys := list(places)):
            continue
        with (
            closing(network().encode([items[places[key][0]] for key in keys])) as batches,
            cache.saving() as save,
        ):
            for batch in batches:
                for at, outcome in batch.items():
                    if isinstance(outcome, np.ndarray):
                        save(keys[at], outcome.astype(_STORED).tobytes())
                    yield places[keys[at]], outcome


def _fault_of(item: Any) -> UnreadableImage | None:
    try:
        if not isinstance(item, str):
            read_image(item, 1)
    except UnreadableImage as fault:
        return fault
    return None


def _content_key(item: str | Path | Image.Image | None) -> bytes:
    if item is None:
        raise UnreadableImage("is missing")
    if isinstance(item, str):
        return hashlib.sha256(item.encode()).digest()
    try:
        if isinstance(item, Path):
            check_file(item)
            return file_digest(item)
        looks = item.mode, item.size, item.getpalette(), item.info.get("transparency"), dict(item.getexif())
        return hashlib.sha256(repr(looks).encode() + item.tobytes()).digest()
    except OSError as error:
        raise UnreadableImage(f"cannot be read ({error.strerror or error})") from error


@lru_cache(maxsize=2)  # One for images and one for text.
def _network(kind: str, checkpoint: Checkpoint, device: str, exact: bool) -> Any:
    for library in ("torch", "transformers"):
        import_extra(library, "encoders", NEEDS_EXTRA)
    from domainbridge.encode.pretrained.networks import ImageNetwork, TextNetwork

    return (ImageNetwork if kind == IMAGES else TextNetwork)(checkpoint, device, exact)
