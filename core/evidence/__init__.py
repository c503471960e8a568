"""What the cameras saw: keypoints, the background, and the clocks that they run on."""
