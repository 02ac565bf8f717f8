"""The default design: one encoder pass feeds several heads, and a small fold turns them into a score."""
