"""The one error that an attempt at delivery raises."""


class DeliveryError(Exception):
    """Safe to log and show. It quotes nothing of a receiver's, which may echo the patient."""

    def __init__(self, message: str, is_retryable: bool, is_turned_down: bool = False) -> None:
        super().__init__(message, is_retryable, is_turned_down)
        self.message = message
        # Whether the same bytes may succeed later without a person's help.
        self.is_retryable = is_retryable
        # True only if the receiver said that it filed nothing, so that no withdrawal is needed.
        self.is_turned_down = is_turned_down

    def __str__(self) -> str:
        return self.message
