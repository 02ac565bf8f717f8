"""Decision, ranking and classification measures. No I/O."""
