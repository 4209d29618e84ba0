"""The error that unusable training data or settings raise."""


class UnusableError(ValueError):
    """The message is one line: the file or setting, the cause and, where there is one, the fix."""
