"""Thin commands. Heavy imports stay inside them."""
