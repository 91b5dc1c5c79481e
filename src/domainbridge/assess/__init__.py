"""Judging a fitted model, choosing between methods and choosing rows to label, all without files."""
