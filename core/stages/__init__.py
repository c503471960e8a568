"""The stages that a capture is put together from."""
