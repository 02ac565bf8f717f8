"""Recipes, the training loop, searches and model cards."""
