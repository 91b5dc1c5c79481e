"""Domain adaptation for tables, images and text: label rows from a new place, and know how far to trust them."""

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
    from domainbridge.jobs.adapt import adapt_files as adapt_files
    from domainbridge.jobs.check import check_batches as check_batches
    from domainbridge.jobs.compare import compare_files as compare_files
    from domainbridge.jobs.demo import write_demo as write_demo
    from domainbridge.jobs.options import BatchOptions as BatchOptions
    from domainbridge.jobs.options import SourceOptions as SourceOptions
    from domainbridge.jobs.options import TableOptions as TableOptions
    from domainbridge.jobs.options import UpdateOptions as UpdateOptions
    from domainbridge.jobs.predict import predict_file as predict_file
    from domainbridge.jobs.reproduce import reproduce_paper as reproduce_paper
    from domainbridge.jobs.suggest import suggest_files as suggest_files
    from domainbridge.jobs.train import train_files as train_files
    from domainbridge.jobs.update import update_file as update_file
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
    "adapt_files": "jobs.adapt",
    "predict_file": "jobs.predict",
    "check_batches": "jobs.check",
    "update_file": "jobs.update",
    "train_files": "jobs.train",
    "suggest_files": "jobs.suggest",
    "compare_files": "jobs.compare",
    "reproduce_paper": "jobs.reproduce",
    "write_demo": "jobs.demo",
    "TableOptions": "jobs.options",
    "SourceOptions": "jobs.options",
    "BatchOptions": "jobs.options",
    "UpdateOptions": "jobs.options",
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
