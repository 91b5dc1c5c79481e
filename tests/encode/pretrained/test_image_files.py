import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile

from domainbridge.encode.pretrained.image_files import UnreadableImage, check_file, read_image
from tests.pictures import drawing

UPRIGHT = drawing("triangle")
GREY = UPRIGHT.convert("L")


def difference(path, expected):
    return np.abs(np.asarray(read_image(path, 1000), float) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("name", "saved", "expected"),
    [
        *((f"a.{suffix}", UPRIGHT, UPRIGHT) for suffix in ("JPG", "png", "webp", "Tif", "bmp", "gif")),
        ("grey.png", GREY, GREY),
        ("cmyk.jpg", UPRIGHT.convert("CMYK"), UPRIGHT),
        ("cmyk.tif", UPRIGHT.convert("CMYK"), UPRIGHT),
        ("16.png", Image.fromarray(np.asarray(GREY, np.uint16) * 257), GREY),
        ("16 big-endian.tif", Image.fromarray((np.asarray(GREY, np.uint16) * 257).astype(">u2")), GREY),
        ("12 in 16.tif", Image.fromarray(np.asarray(GREY, np.uint16) * 16), GREY),
        ("float.tif", Image.fromarray(np.asarray(GREY, np.float32) / 255), GREY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_of_saving_gives_the_same_picture(tmp_path, name, saved, expected):
    saved.save(tmp_path / name, **({} if name.endswith("if") else {"quality": 95}))
    assert difference(tmp_path / name, expected) < 1.5


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_rotation_is_undone(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    UPRIGHT.transpose(Image.Transpose.ROTATE_90).save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert difference(path, UPRIGHT) < 2


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_black_on_nothing_is_black_on_white(tmp_path, mode):
    lines = drawing("square", outline=True)
    ink = Image.new("RGBA", lines.size)
    ink.putalpha(lines.convert("L").point(lambda value: 255 - value))
    ink.convert(mode).save(tmp_path / "a.png")
    assert difference(tmp_path / "a.png", lines) < 1


def test_large_images_and_thin_strips_come_out_small(tmp_path):
    for name in ("a.jpg", "a.bmp"):
        UPRIGHT.resize((1600, 1200)).save(tmp_path / name)
        assert read_image(tmp_path / name, 140).size == (200, 150)
    assert read_image(Image.new("L", (2, 50_000)), 140).size == (2, 32)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_100, 100_000])
def test_an_absurd_size_is_refused_before_decoding(tmp_path, monkeypatch, side):
    UPRIGHT.save(path := tmp_path / "a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("it was decoded"))
    with pytest.raises(UnreadableImage, match="more than 170 megapixels"):
        read_image(path, 100)


def test_each_fault_has_its_reason(tmp_path):
    UPRIGHT.save(cut := tmp_path / "cut.jpg")
    cut.write_bytes(cut.read_bytes()[:-200])
    UPRIGHT.save(postscript := tmp_path / "postscript.jpg", "EPS")
    (tmp_path / "empty.png").touch()
    reasons = {
        cut: "is damaged",
        postscript: "is not a JPEG",
        "empty.png": "is empty",
        "x" * 999: "not exist",
    }
    for name, reason in reasons.items():
        with pytest.raises(UnreadableImage, match=reason):
            check_file(tmp_path / name)
            read_image(tmp_path / name, 100)
