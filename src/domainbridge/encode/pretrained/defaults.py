"""The models that "auto" stands for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from domainbridge.encode.pretrained.checkpoint import NEEDS_EXTRA
from domainbridge.errors import import_extra

IMAGE_MODEL = "facebook/dinov2-small"
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLED_TEXTS = 300
_SAMPLED_CHARACTERS = 300
# Of English tweets and chat, up to 6% are taken for another language; of other languages, 74% or more.
_MOST_FOREIGN_SHARE = 0.1


def text_model_for(tables: Iterable[Sequence[str]]) -> str:
    """The English model if the texts of every table are English, for it is better there and twice as fast."""
    return ENGLISH_MODEL if all(map(is_english, tables)) else MULTILINGUAL_MODEL


def is_english(texts: Sequence[str]) -> bool:
    written = [text for text in texts if text]
    sample = written[:: max(1, len(written) // _SAMPLED_TEXTS)]
    guesses = [_identifier().classify(text[:_SAMPLED_CHARACTERS].lower()) for text in sample]
    foreign = sum(language not in ("en", "zxx") and chance > 0.5 for language, chance in guesses)
    return foreign <= _MOST_FOREIGN_SHARE * len(sample)


@cache
def _identifier() -> Any:
    langid = import_extra("py3langid.langid", "encoders", NEEDS_EXTRA)
    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
