"""The encoder against its peers. `cpu`, `cuda` and `precision` are commands: run them with `python -m`."""
