"""The batch step that every driver shares, `run`, and the Python API."""
