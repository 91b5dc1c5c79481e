"""Judging predictions of classes."""
