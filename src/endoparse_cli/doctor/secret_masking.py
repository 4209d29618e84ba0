"""Keeping secrets out of what is printed, even where a server's answer repeats one."""

import os
import re

_SECRET_NAME = re.compile(r"(ENDOPARSE_|AWS_|PG).*(KEY|TOKEN|PASSWORD)")
_URL_CREDENTIALS = re.compile(r"(?<=://)\S+@")
# Hiding a shorter one would blot out parts of ordinary words, and so give it away.
_MIN_HIDDEN_CHARACTERS = 4


def without_secrets(text: str) -> str:
    """The text on one line."""
    for name, value in os.environ.items():
        if _SECRET_NAME.fullmatch(name) and len(value) >= _MIN_HIDDEN_CHARACTERS:
            text = text.replace(value, "***")
    text = _URL_CREDENTIALS.sub("***@", " ".join(text.split()))
    return "".join(filter(str.isprintable, text))
