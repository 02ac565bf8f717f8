"""Finding and opening files, in folders and archives."""
