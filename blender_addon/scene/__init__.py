"""Takes in a Blender scene: armatures, keys, storage and export."""
