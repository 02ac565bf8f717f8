"""Measures of the default bundle and its design."""
