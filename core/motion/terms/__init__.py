"""The objective's terms, one to a module."""
