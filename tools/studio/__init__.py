"""Films motion on varied characters, to learn what the detector reports."""
