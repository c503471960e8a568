"""Where the camera and the performer are in the world: lens, gravity, floor and trajectory."""
