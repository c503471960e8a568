"""Turns footage and keypoint files into evidence, without Blender."""
