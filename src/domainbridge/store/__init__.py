"""Saving and loading models, and writing any file safely."""
