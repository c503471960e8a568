"""From 2D keypoints to 3D poses, with the alternatives that one camera leaves open."""
