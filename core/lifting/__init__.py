"""From 2D evidence to candidate 3D poses, frame by frame."""
