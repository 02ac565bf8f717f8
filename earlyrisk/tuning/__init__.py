"""Setting a policy from scores that are already known."""
