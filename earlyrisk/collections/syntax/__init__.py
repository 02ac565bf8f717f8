"""A file as records: tables, JSON and XML."""
