"""Made-up images, and tiny models with random weights for tests that need no real one."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from domainbridge.encode.pretrained.checkpoint import Checkpoint
from domainbridge.errors import InputError

SHAPES = ("circle", "square", "triangle")
WORDS = [
    "the",
    "parcel",
    "is",
    "late",
    "invoice",
    "wrong",
    "cannot",
    "log",
    "in",
    "my",
    "refund",
    "password",
    "courier",
    "payment",
]


def drawing(shape, seed=0, *, outline=False):
    """A filled shape in colour or, as from another domain, its black outline."""
    rng = np.random.default_rng([seed, SHAPES.index(shape), outline])
    image = Image.new("RGB", (120, 96), "white" if outline else tuple(rng.integers(200, 256, 3).tolist()))
    centre = (*(rng.integers(-5, 6, 2) + np.array([60, 48])).tolist(), int(rng.integers(24, 34)))
    style = {"outline": "black", "width": 3} if outline else {"fill": tuple(rng.integers(0, 160, 3).tolist())}
    ImageDraw.Draw(image).regular_polygon(centre, {"circle": 60, "square": 4, "triangle": 3}[shape], **style)
    return image


def write_drawings(folder, count, *, outline=False, flat=False):
    """Write `count` of each shape, in a folder for each unless `flat`."""
    for shape in SHAPES:
        (place := folder if flat else folder / shape).mkdir(parents=True, exist_ok=True)
        for seed in range(count):
            drawing(shape, seed, outline=outline).save(place / f"{shape}{seed}.png")
    return folder


def real_model(name):
    """Return the name of a model on the hub, or skip the test if it cannot be had."""
    pytest.importorskip("transformers", reason="needs the encoders extra")
    try:
        Checkpoint.find(name)
    except InputError as error:
        pytest.skip(f"needs a pretrained model: {error}")
    return name


def write_tiny_model(folder, kind, seed=0):
    transformers = pytest.importorskip("transformers", reason="needs the encoders extra")
    transformers.set_seed(seed)
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    if kind == "images":
        config = transformers.ViTConfig(image_size=32, patch_size=8, initializer_range=0.2, **size)
        transformers.ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
        transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
        return folder
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **size)).save_pretrained(folder)
    transformers.BertTokenizer({token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    return folder
