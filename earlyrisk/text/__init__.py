"""Cleaning and segmenting."""
