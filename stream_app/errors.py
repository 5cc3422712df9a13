"""The error that users are meant to read."""


class UnderwayError(Exception):
    """A problem that the user can fix. Its message is one line: the cause, then what to do."""
