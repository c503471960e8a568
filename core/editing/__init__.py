"""Changes to a finished take, and where an animator should look for what to change."""
