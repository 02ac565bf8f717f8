"""The encoder's benchmarks. Run `cpu`, `cuda`, `precision`, `one_post` or `huge` with `python -m`."""
