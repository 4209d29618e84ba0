"""Hides secrets in the printed results, even where a server's error message repeats one."""

import os
import re

_SECRET_NAME = re.compile(r"(ENDOPARSE_|AWS_|PG).*(KEY|TOKEN|PASSWORD)")
_URL_CREDENTIALS = re.compile(r"(?<=://)\S+@")
# Masking a shorter secret would also mask parts of ordinary words, and so reveal the secret.
_MIN_HIDDEN_CHARACTERS = 4


def mask_secrets(text: str) -> str:
    """Return the text as one printable line, with *** in place of each secret."""
    for name, value in os.environ.items():
        if _SECRET_NAME.fullmatch(name) and len(value) >= _MIN_HIDDEN_CHARACTERS:
            text = text.replace(value, "***")
    text = _URL_CREDENTIALS.sub("***@", " ".join(text.split()))
    return "".join(filter(str.isprintable, text))
