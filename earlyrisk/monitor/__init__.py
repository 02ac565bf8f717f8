"""Per-subject state, the fold and the policies. No I/O."""
