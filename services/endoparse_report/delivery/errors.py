"""The one error that an attempt at delivery raises."""


class DeliveryError(Exception):
    """Safe to log and show. It quotes nothing of a receiver's, which may echo the patient."""

    def __init__(self, message: str, is_retryable: bool) -> None:
        super().__init__(message, is_retryable)
        self.message = message
        # False when the receiver has turned these bytes down, and would again.
        self.is_retryable = is_retryable

    def __str__(self) -> str:
        return self.message
