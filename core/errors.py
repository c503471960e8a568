"""The errors that are shown to a user."""


class SolocapError(Exception):
    """Its message is one line, shown as it is, with no traceback."""


class Mismatch(SolocapError):
    """A view does not show the performance, or not at any one clear time."""


class NothingChanged(SolocapError):
    """A valid request that would have no effect. Its message says why."""
