"""Training and benchmarks. Not shipped; run from the checkout with `python -m tools...`."""
