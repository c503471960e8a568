"""The one error type for faults that a user can fix."""


class SolocapError(Exception):
    """Its message is one line, shown as it is, with no traceback."""
