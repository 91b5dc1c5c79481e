"""Pretrained networks, run by transformers: from images or texts to rows of unit length."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from domainbridge.encode.pretrained.checkpoint import Checkpoint, read_settings, refuse_code
from domainbridge.encode.pretrained.image_files import UnreadableImage, read_image
from domainbridge.encode.pretrained.precision import speed_up
from domainbridge.errors import InputError
from domainbridge.numerics.devices import require_device

#: For the positions of some items: their features, or why each has none.
Encoded = dict[int, np.ndarray | UnreadableImage]

_LOCAL_DATA_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
# More would mostly wait for Python's lock, and each holds a decoded image.
_MOST_WORKERS = 8
_UNUSED_WEIGHTS = ("pooler", "decoder", "mask_token")
_MOST_TOKENS = 512
_MOST_CHARACTERS_A_TOKEN = 50


class Network:
    """A loaded model. A subclass reads one kind of item."""

    reads: str

    def __init__(self, checkpoint: Checkpoint, device: str, exact: bool) -> None:
        folder, self.prefix, self.device = checkpoint.folder(), checkpoint.prefix, device
        require_device(device)
        with _loading(f"The encoder {checkpoint.name} does not load as a model of {self.reads}"):
            refuse_code(folder, checkpoint.name)
            model, loaded = transformers.AutoModel.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                use_kernels=False,  # By default, transformers fetches compiled layers from the hub.
                output_loading_info=True,
                **_LOCAL_DATA_ONLY,
            )
            # transformers fills missing weights with random numbers.
            if lacking := [key for key in loaded["missing_keys"] if not any(map(key.count, _UNUSED_WEIGHTS))]:
                raise ValueError(f"it has no weights for {min(lacking)}")
            self.has_pooler = not any("pooler" in key for key in loaded["missing_keys"])
            self.model = self._set_up(model, folder).to(device)
            sample = self._sample()
            self.dtype = torch.float32
            if device == "cpu":
                self.dtype = speed_up(self.model, lambda dtype: self._features(sample, dtype), exact=exact)

    def _set_up(self, model: Any, folder: Path) -> Any:
        """Load what else the items need, and return the part of `model` that reads them."""
        raise NotImplementedError

    def _sample(self) -> torch.Tensor:
        """The input for one made-up item."""
        raise NotImplementedError

    def _forward(self, inputs: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def _batches(self, items: Sequence[Any]) -> list[dict[int, Any]]:
        raise NotImplementedError

    def _encode(self, batch: dict[int, Any]) -> Encoded:
        raise NotImplementedError

    def _features(self, inputs: torch.Tensor, dtype: torch.dtype) -> np.ndarray:
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=dtype is torch.bfloat16):
            rows = self._forward(inputs.to(self.device)).float()
        return torch.nn.functional.normalize(rows).cpu().numpy()

    def encode(self, items: Sequence[Any]) -> Iterator[Encoded]:
        """Yield the items' features a batch at a time.

        Each core takes whole batches, which also spreads the decoding and the steps between products.
        """
        batches, cores = self._batches(items), torch.get_num_threads()
        workers = max(1, min(cores, len(batches), _MOST_WORKERS))
        try:
            with (
                ThreadPoolExecutor(workers, "encoder", torch.set_num_threads, (cores // workers,)) as pool,
                closing(pool.map(self._encode, batches)) as results,  # type: ignore[type-var]
            ):
                yield from results
        finally:
            torch.set_num_threads(cores)


class ImageNetwork(Network):
    reads = "images"

    def _set_up(self, model: Any, folder: Path) -> Any:
        # Pillow's resizing, so that features do not depend on whether torchvision is installed.
        self.processor = transformers.AutoImageProcessor.from_pretrained(
            folder, backend="pil", **_LOCAL_DATA_ONLY
        )
        # Reduced to no less than this, an image gives the features that it gives at full size.
        self.side = 3 * self._sample().shape[-1]
        return getattr(model, "vision_model", model)

    def _sample(self) -> torch.Tensor:
        shapes = Image.effect_mandelbrot((256, 256), (-2, -1.5, 1, 1.5), 30)
        return self._pixels(
            Image.merge("RGB", [shapes, Image.radial_gradient("L"), Image.linear_gradient("L")])
        )

    def _pixels(self, image: Image.Image) -> torch.Tensor:
        return self.processor(image, return_tensors="pt")["pixel_values"]

    def _forward(self, inputs: torch.Tensor) -> torch.Tensor:
        output = self.model(pixel_values=inputs)
        pooled = output.get("pooler_output") if self.has_pooler else None
        return (output.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1)

    def _batches(self, items: Sequence[Any]) -> list[dict[int, Any]]:
        size = 4 if self.device == "cpu" else 32  # On a CPU, more would not stay in its cache.
        return [dict(enumerate(items[start : start + size], start)) for start in range(0, len(items), size)]

    def _encode(self, batch: dict[int, Any]) -> Encoded:
        pixels, encoded = {}, Encoded()
        for at, item in batch.items():
            try:
                pixels[at] = self._pixels(read_image(item, self.side))
            except UnreadableImage as fault:
                encoded[at] = UnreadableImage(str(fault))  # Its traceback would keep the pixels alive.
        if pixels:
            encoded.update(
                zip(pixels, self._features(torch.cat([*pixels.values()]), self.dtype), strict=True)
            )
        return encoded


class TextNetwork(Network):
    reads = "text"

    def _set_up(self, model: Any, folder: Path) -> Any:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL_DATA_ONLY)
        settings = read_settings(folder, "sentence_bert_config.json")
        self.lower_case = settings.get("do_lower_case", False)
        self.most_tokens = min(
            settings.get("max_seq_length") or self.tokenizer.model_max_length, _MOST_TOKENS
        )
        pooling = read_settings(folder, "1_Pooling/config.json")
        modes = [key.removeprefix("pooling_mode_") for key, chosen in pooling.items() if chosen is True]
        self.pooling = str(pooling.get("pooling_mode", modes))
        return model.get_encoder() if model.config.is_encoder_decoder else model

    def _sample(self) -> torch.Tensor:
        return torch.tensor(self._tokens(["The parcel came 3 days late, and nobody answered my calls."]))

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        longest = _MOST_CHARACTERS_A_TOKEN * self.most_tokens
        texts = [
            self.prefix + (text.lower() if self.lower_case else text).strip()[:longest] for text in texts
        ]
        tokens = self.tokenizer(texts, truncation=True, max_length=self.most_tokens)["input_ids"]
        return [each or [0] for each in tokens]

    def _forward(self, inputs: torch.Tensor) -> torch.Tensor:
        states = self.model(input_ids=inputs).last_hidden_state.float()
        if "cls" in self.pooling:
            return states[:, 0]
        if "lasttoken" in self.pooling:
            return states[:, -1]
        return states.amax(1) if "max" in self.pooling else states.mean(1)

    def _batches(self, items: Sequence[str]) -> list[dict[int, Any]]:
        """Only texts of one length share a batch. Padding would cost time, and change the rounding."""
        by_length = defaultdict(list)
        for at, tokens in enumerate(self._tokens(items)):
            by_length[len(tokens)].append((at, tokens))
        batches = []
        for length, texts in sorted(by_length.items()):
            size = (1024 if self.device == "cpu" else 16384) // length
            batches += [dict(texts[start : start + size]) for start in range(0, len(texts), size)]
        return batches

    def _encode(self, batch: dict[int, Any]) -> Encoded:
        return dict(zip(batch, self._features(torch.tensor([*batch.values()]), self.dtype), strict=True))


@contextmanager
def _loading(failure: str) -> Iterator[None]:
    """Keep transformers from printing, and turn its complaints into one message."""
    logs = transformers.logging
    verbosity, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each file of a model is read by another library.
        reason = " ".join(str(error).split()).partition(". ")[0][:300].rstrip(".")
        raise InputError(
            f"{failure}: {reason}. Choose another model; code that comes with one is never run."
        ) from error
    finally:
        logs.set_verbosity(verbosity)
        if had_bars:
            logs.enable_progress_bar()
