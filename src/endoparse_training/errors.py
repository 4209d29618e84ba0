"""The error that training and evaluation raise for a problem that the user can fix."""


class TrainingError(ValueError):
    """The message is one line that names the file or setting, the cause and any remedy."""
