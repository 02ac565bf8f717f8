"""The encoder against its peers. Run `cpu`, `cuda`, `precision` or `huge` with `python -m`."""
