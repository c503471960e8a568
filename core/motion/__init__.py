"""From candidates to one motion in the world."""
