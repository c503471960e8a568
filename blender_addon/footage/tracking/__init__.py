"""Follows the people and the background from frame to frame."""
