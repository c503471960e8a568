"""Checks exported clips in Godot, three.js and the glTF validator."""
