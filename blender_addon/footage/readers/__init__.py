"""Decodes videos, images and keypoint files."""
