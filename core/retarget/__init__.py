"""Retargets a motion to any humanoid skeleton: bone mapping, foot planting and key values."""
