"""Several cameras: their offsets in time, their places, and the fusion of what they saw."""
