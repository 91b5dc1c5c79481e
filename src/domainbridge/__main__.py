"""``python -m domainbridge``."""

from domainbridge.cli import run_process

run_process()
