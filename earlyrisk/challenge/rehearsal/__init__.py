"""A local stand-in for a challenge server."""
