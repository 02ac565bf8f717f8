"""Trains the screening design, and writes its card."""
