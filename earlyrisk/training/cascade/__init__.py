"""The default bundle's trainer."""
