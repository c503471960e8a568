"""The face: from its landmarks to the rotation of the head and ARKit's expression curves."""
