"""Encoders, heads, networks and bundles."""
