"""The solve: one objective over a skeleton's motion, made of named terms, and its optimiser."""
