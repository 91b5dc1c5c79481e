"""The checks for an outcome that is a number."""
