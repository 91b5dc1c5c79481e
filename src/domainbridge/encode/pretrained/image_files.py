"""Image files as people have them, as upright 8-bit RGB."""

from __future__ import annotations

import os
from contextlib import nullcontext
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

#: HEIC is not read. It is here so that such photographs are reported, and not passed over as stray files.
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif", ".heic")
MAX_PIXELS = 170_000_000
MAX_BYTES = 2**31

# Pillow's other formats include some that it hands to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")
# Models scale the short side up, so a thin strip would become enormous.
_MAX_ASPECT = 16
_LARGE_PIXELS = 30_000_000
_one_large_image = Lock()


class UnreadableImage(Exception):
    """An image that cannot be used. The message is the reason, such as "does not exist"."""


def check_file(path: Path) -> None:
    """Refuse what is not worth opening."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long.)
        raise UnreadableImage("does not exist")
    if not os.access(path, os.R_OK):
        raise UnreadableImage("may not be read")
    if not 0 < (size := path.stat().st_size) <= MAX_BYTES:
        raise UnreadableImage(f"is larger than {MAX_BYTES >> 30} GB" if size else "is empty")


def read_image(image: Path | Image.Image, side: int) -> Image.Image:
    """Return an image in RGB. A large one is reduced, though its short side stays at least `side` pixels."""
    try:
        if isinstance(image, Image.Image):
            return _prepared(image.copy(), side)
        with Image.open(image, formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            opened.draft(None, (side, side))  # JPEG can be decoded at a fraction of its size.
            with _one_large_image if opened.width * opened.height > _LARGE_PIXELS else nullcontext():
                return _prepared(opened, side)
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"has more than {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableImage(f"is not a {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]} image") from error
    except MemoryError:
        raise
    except Exception as error:  # Each of Pillow's decoders has its own exceptions.
        raise UnreadableImage(f"is damaged ({str(error)[:100]})") from error


def _prepared(image: Image.Image, side: int) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if max(image.size) > _MAX_ASPECT * min(image.size):
        width, height = (min(length, _MAX_ASPECT * min(image.size)) for length in image.size)
        left, top = (image.width - width) // 2, (image.height - height) // 2
        image = image.crop((left, top, left + width, top + height))
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    if image.has_transparency_data:
        # Drawings are often black on nothing, and would be black on black.
        layer, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    image = image if image.mode == "RGB" else image.convert("RGB")
    return image.reduce(max(1, min(image.size) // side))


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip at 255. Cameras often store 12 bits in 16, so take the least range that holds the values."""
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    values -= min(values.min(), 0)
    highest = values.max()
    ranges = (1, 255, 4095, 65535) if image.mode == "F" else (255, 4095, 65535)
    values *= 255 / next((top for top in ranges if highest <= top), highest)
    return Image.fromarray(values.round().astype(np.uint8))
