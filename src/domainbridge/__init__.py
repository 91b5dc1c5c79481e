"""Domain adaptation for tables: label rows from a new place, and know how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from domainbridge.errors import InputError
from domainbridge.methods.catalogue import EVERY_METHOD

if TYPE_CHECKING:
    from domainbridge.assess.comparison import compare as compare
    from domainbridge.assess.diagnosis import diagnose as diagnose
    from domainbridge.assess.monitoring.checking import check as check
    from domainbridge.assess.scorer import TargetScorer as TargetScorer
    from domainbridge.assess.splitter import DomainKFold as DomainKFold
    from domainbridge.assess.suggestion import suggest as suggest
    from domainbridge.encode.pretrained.estimators import ImageEncoder as ImageEncoder
    from domainbridge.encode.pretrained.estimators import TextEncoder as TextEncoder
    from domainbridge.report.page import write_report as write_report
    from domainbridge.store.model_file import load as load
    from domainbridge.store.model_file import save as save

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "diagnose": "assess.diagnosis",
    "suggest": "assess.suggestion",
    "check": "assess.monitoring.checking",
    "compare": "assess.comparison",
    "TargetScorer": "assess.scorer",
    "DomainKFold": "assess.splitter",
    "ImageEncoder": "encode.pretrained.estimators",
    "TextEncoder": "encode.pretrained.estimators",
    "write_report": "report.page",
    "load": "store.model_file",
    "save": "store.model_file",
    **{entry.class_name: f"methods.{entry.module}" for entry in EVERY_METHOD},
}

__all__ = ["InputError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
