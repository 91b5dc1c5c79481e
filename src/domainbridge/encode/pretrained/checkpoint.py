"""Which pretrained model is meant: finding its files, on the Hugging Face hub or in a folder, and checking them."""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from domainbridge.encode.pretrained.feature_cache import Cache, file_digest, file_stamp
from domainbridge.errors import InputError, import_extra
from domainbridge.numerics.saveable import saveable
from domainbridge.wording import quoted

IMAGES, TEXTS = "images", "texts"
NEEDS_EXTRA = "Images and --encoder need pretrained encoders"

# Only data is ever fetched: no code, and no pickled weights.
_WEIGHTS = "model*.safetensors"
_SETTINGS = (
    "config.json",
    "model.safetensors.index.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)
_VOCABULARIES = ("special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model")
# With these entries, transformers may fetch a compiled kernel or open a file other than those above.
_LEADS_TO_CODE = re.compile(r"_implementation|^quantization_config$|^transformers_weights$")
# On a GPU, these architectures fetch a kernel whatever they are told.
_FETCH_KERNELS = ("mra", "rwkv", "sam3_video", "yoso")
_E5 = re.compile(r"(^|[-_])e5-(small|base|large)", re.IGNORECASE)


@saveable("checkpoint", "name", "revision", "sha256", "prefix")
class Checkpoint:
    """One exact pretrained model.

    Attributes
    ----------
    name : its name on the hub, or its folder.
    revision : its commit on the hub. Empty for a folder.
    sha256 : a hash of its weights and settings.
    prefix : what the model expects before each text.
    """

    name: str
    revision: str
    sha256: str
    prefix: str = ""

    def __post_init__(self) -> None:
        if not (re.fullmatch("([0-9a-f]{40})?", self.revision) and re.fullmatch("[0-9a-f]{64}", self.sha256)):
            raise ValueError("an encoder's revision or hash is malformed")

    def __str__(self) -> str:
        return f"{self.name} (revision {self.revision[:7]})" if self.revision else self.name

    @classmethod
    def find(cls, model: str | os.PathLike[str], revision: str | None = None) -> Checkpoint:
        """Take a folder or a name on the hub, which is downloaded unless it is on this machine."""
        if (folder := Path(model).expanduser()).is_dir():
            name, revision = str(folder.resolve()), ""
        else:
            name, folder = os.fspath(model), _fetch(os.fspath(model), revision)
            revision = folder.name
        return cls(
            name, revision, _fingerprint(folder, name), "query: " if _E5.search(Path(name).name) else ""
        )

    def folder(self) -> Path:
        """Return the model's files, which must be the same as when it was found."""
        folder = _fetch(self.name, self.revision) if self.revision else Path(self.name)
        if not folder.is_dir():
            raise InputError(
                f"The encoder's folder {folder} does not exist. Say where it is now, with --encoder."
            )
        self._require(_fingerprint(folder, self.name), folder)
        return folder

    def reads(self) -> str:
        """Return `IMAGES` or `TEXTS`. A model of both, such as CLIP, is used for images."""
        return IMAGES if (self.folder() / "preprocessor_config.json").is_file() else TEXTS

    def moved_to(self, other: Checkpoint) -> Checkpoint:
        """Return the same model, taken from where `other` is."""
        self._require(other.sha256, other)
        return replace(other, prefix=self.prefix)

    def _require(self, sha256: str, place: object) -> None:
        if sha256 != self.sha256:
            raise InputError(
                f"The model was fitted with the encoder {self}, but {place} has other weights or settings. "
                "Use the same encoder, or fit the model again."
            )


def read_settings(folder: Path, name: str) -> Any:
    """Return the content of one of a model's JSON files, or nothing if it has no such file."""
    return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}


def refuse_code(folder: Path, name: str) -> None:
    """Refuse a model whose settings would have transformers load anything but its weights."""

    def check(entries: dict[str, Any]) -> None:
        for key, value in entries.items():
            unusual = _LEADS_TO_CODE.search(key) and value not in (None, True, False, "eager", "sdpa")
            if unusual or (key == "model_type" and value in _FETCH_KERNELS):
                raise InputError(
                    f"The encoder {name} sets {quoted(key)} in its config.json, which could load code from "
                    "elsewhere. Choose another model."
                )

    json.loads((folder / "config.json").read_bytes(), object_hook=check)


def _fetch(name: str, revision: str | None) -> Path:
    hub = import_extra("huggingface_hub", "encoders", NEEDS_EXTRA)
    wanted = {"revision": revision or None, "allow_patterns": [_WEIGHTS, *_SETTINGS, *_VOCABULARIES]}
    with suppress(OSError, ValueError):
        folder = Path(hub.snapshot_download(name, local_files_only=True, **wanted))
        # Another program may have fetched only some of the files.
        whole = any((folder / each).is_file() for each in ("modules.json", "preprocessor_config.json"))
        if whole and any(folder.glob(_WEIGHTS)):
            return folder
    try:
        return Path(hub.snapshot_download(name, **wanted))
    except Exception as error:  # The hub's client, and the HTTP library under it, each have their own.
        reason = re.split(r"\n|\. ", str(error).strip())[0][:200].rstrip(".")
        raise InputError(
            f"The encoder {quoted(name, 200)} is no folder, and cannot be fetched from the Hugging Face hub: "
            f"{reason}. Check the name and the connection, or give the folder of a model."
        ) from error


def _fingerprint(folder: Path, name: str) -> str:
    weights = sorted(file for file in folder.glob(_WEIGHTS) if file.is_file())
    if not weights or not (folder / "config.json").is_file():
        raise InputError(
            f"The encoder {name} needs a config.json and a model.safetensors. Weights in other formats are not "
            "loaded, because they can hold code."
        )
    files = [*weights, *(folder / each for each in _SETTINGS if (folder / each).is_file())]
    try:
        known, stamp = Cache("models"), "".join(map(file_stamp, files)).encode()
        if not (digest := known.get([stamp]).get(stamp)):
            digest = hashlib.sha256(b"".join(map(file_digest, files))).digest()
            known.put({stamp: digest})
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return digest.hex()
