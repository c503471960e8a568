"""The joint 2D and 3D search of Simo-Serra et al."""
