"""Trains the arrays in `core/models`."""
