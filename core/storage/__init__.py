"""Takes and settings as bytes, and the migration of takes that earlier releases stored."""
