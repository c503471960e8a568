"""The errors that are shown to a user."""


class SolocapError(Exception):
    """Its message is one line, shown as it is, with no traceback."""


class NothingChanged(SolocapError):
    """A valid request that would have no effect. Its message says why."""
