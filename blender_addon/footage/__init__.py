"""Footage to evidence. No bpy."""
