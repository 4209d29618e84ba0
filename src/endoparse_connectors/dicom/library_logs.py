"""Keeps patients' details out of the log, where the DICOM libraries would put them."""

import logging
import warnings

from pynetdicom import _config


def silence_libraries() -> None:
    """pynetdicom and pydicom log data sets and malformed values, which can name a patient."""
    _config.LOG_HANDLER_LEVEL = "none"
    # Formatting an answer for the log would also decode its text, before its encoding is chosen.
    _config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False
    for name in ("pynetdicom", "pydicom"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", module=name)
