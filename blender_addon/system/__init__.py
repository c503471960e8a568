"""Deals with the operating system: safe writes, temporary folders and compiled libraries."""
