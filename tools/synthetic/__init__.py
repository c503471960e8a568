"""Synthetic data: rendered characters, and what the detector reports on them."""
