"""Everything around the solver: footage, Blender scenes, the panel and the command."""
