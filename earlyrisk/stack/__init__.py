"""Kafka, Redis and Postgres on loopback, without Docker."""
