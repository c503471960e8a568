"""A take, its motions, and the edits that an animator makes to it."""
