"""Encoding beside a plain loop, a second run, and memory: python -m benchmarks.encoders [--data FOLDER] [PART...]

The parts are speed, rerun and memory. Each starts from an empty cache of features.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.encoder_accuracy import logistic
from benchmarks.encoder_sets import domains
from benchmarks.harness import COMMAND, ORIGINALS, print_table, process
from domainbridge import ImageEncoder, TextEncoder
from domainbridge.encode.pretrained.defaults import ENGLISH_MODEL, IMAGE_MODEL, MULTILINGUAL_MODEL

#: A model, a set, its source and target, and how many items are taken of each.
CASES = (
    (IMAGE_MODEL, "pacs", "photo", "cartoon", 100),
    (ENGLISH_MODEL, "finance_sentiment", "news", "tweets", 1000),
    (ENGLISH_MODEL, "spam", "email", "sms", 300),
    (MULTILINGUAL_MODEL, "intents_languages", "en", "de", 330),
)
ENCODE_FOLDER = (
    "import pathlib, sys; from domainbridge import ImageEncoder; "
    "ImageEncoder().transform(sorted(pathlib.Path(sys.argv[1]).glob('*.jpg'))[: int(sys.argv[2])])"
)


def plain_loop(name):
    """Float32 in batches of 32, as each library's manual has it."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import AutoImageProcessor, AutoModel

    if name != IMAGE_MODEL:
        return SentenceTransformer(name, device="cpu").encode
    model, processor = AutoModel.from_pretrained(name), AutoImageProcessor.from_pretrained(name)

    @torch.inference_mode()
    def encode(paths):
        batches = (
            [Image.open(path).convert("RGB") for path in paths[at : at + 32]]
            for at in range(0, len(paths), 32)
        )
        return np.vstack([model(**processor(batch, return_tensors="pt")).pooler_output for batch in batches])

    return encode


def timed(encode, items):
    """The rows at unit length, and items a second by the clock and by CPU time. Loading is not counted."""
    encode(items[:1])
    clock, cpu = time.perf_counter(), time.process_time()
    rows = encode(items)
    rates = len(items) / (time.perf_counter() - clock), len(items) / (time.process_time() - cpu)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True), np.array(rates)


def speed(options, _folder):
    from domainbridge.encode.pretrained.precision import has_bfloat16

    def line(name, set_name, source, target, count):
        source, target = (domains(options.data, set_name)[each][:count] for each in (source, target))
        items = [*source.iloc[:, 0], *target.iloc[:, 0]]
        encoder = (ImageEncoder if name == IMAGE_MODEL else TextEncoder)(name, precision=options.precision)
        (plain, slow), (ours, fast) = timed(plain_loop(name), items), timed(encoder.transform, items)
        scores = (
            logistic().fit(rows[:count], source["label"]).score(rows[count:], target["label"])
            for rows in (plain, ours)
        )
        figures = f"{slow[0]:.1f}", f"{fast[0]:.1f}", *(f"{ratio:.1f}x" for ratio in fast / slow)
        return (
            name.split("/")[1],
            set_name,
            *figures,
            f"{np.vecdot(plain, ours).min():.4f}",
            *map("{:.1%}".format, scores),
        )

    header = [
        "Model",
        "Set",
        "Plain",
        "Ours",
        "Faster",
        "In CPU time",
        "Least cosine",
        "Accuracy: plain",
        "Ours",
    ]
    title = (
        f"Items a second, in {'bfloat16' if options.precision == 'auto' and has_bfloat16() else 'float32'}"
    )
    print_table(title, header, (line(*case) for case in CASES))


def rerun(options, folder):
    pacs = options.data / "images" / "pacs"
    command = [
        *COMMAND,
        "adapt",
        pacs / "photo",
        pacs / "sketch",
        "-o",
        folder / "out.csv",
    ]
    first, second = process(command)[0], process(command)[0]
    line = f"{first:.1f}", f"{second:.1f}", f"{second / first:.2f}"
    print_table("adapt on 800 images, seconds", ["First run", "Second run", "Share"], [line])


def memory(_options, folder):
    random = np.random.default_rng(0)
    blotches = Image.fromarray(random.integers(0, 256, (375, 500, 3), np.uint8))
    blotches.resize((4000, 3000)).save(folder / "photo.jpeg", quality=90)
    content = (folder / "photo.jpeg").read_bytes()

    def line(count):
        for at in range(
            count
        ):  # What follows a JPEG's end is not decoded, but makes it a new file to the cache.
            (folder / f"{at:03}.jpg").write_bytes(content + f"{count} {at}".encode())
        seconds, megabytes = process([sys.executable, "-c", ENCODE_FOLDER, folder, str(count)])
        return count, f"{seconds:.1f}", f"{megabytes:.0f}"

    print_table("Images of 12 megapixels", ["Images", "Seconds", "Peak MB"], map(line, (30, 300)))


def main():
    parts = {part.__name__: part for part in (speed, rerun, memory)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--data", type=Path, default=ORIGINALS.parent, help="the folder of data sets")
    arguments.add_argument("--precision", choices=("auto", "float32"), default="auto")
    arguments.add_argument("parts", nargs="*", default=list(parts))
    options = arguments.parse_args()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["DOMAINBRIDGE_CACHE"] = str(Path(folder, "cache"))
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
