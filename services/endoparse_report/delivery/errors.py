"""The error that a failed delivery attempt raises."""


class DeliveryError(Exception):
    """Safe to log and show. It never quotes the receiver, whose answer may name the patient."""

    def __init__(self, message: str, is_retryable: bool, is_rejected: bool = False) -> None:
        super().__init__(message, is_retryable, is_rejected)
        self.message = message
        # Whether the same bytes may succeed later without a person's help.
        self.is_retryable = is_retryable
        # True only if the receiver said that it filed nothing, so that no withdrawal is needed.
        self.is_rejected = is_rejected

    def __str__(self) -> str:
        return self.message
