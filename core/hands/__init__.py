"""Hands: their skeleton, and its fit to the landmarks that the footage shows."""
