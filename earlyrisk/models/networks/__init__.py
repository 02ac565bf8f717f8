"""Torch networks: one design a file."""
