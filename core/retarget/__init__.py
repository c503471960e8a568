"""A motion on any skeleton: which bone is which, rotations, planted feet and keys."""
