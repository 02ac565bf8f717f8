"""The published systems, each model beside its trainer."""
