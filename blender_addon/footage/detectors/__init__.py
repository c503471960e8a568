"""Finds the keypoints of a body in one image."""
