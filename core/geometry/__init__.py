"""Arrays, rotations, skeletons and banded algebra, with no knowledge of people or footage."""
