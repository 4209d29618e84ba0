"""Writes the one answer that each HL7 message gets."""

import secrets

from endoparse.dates import now
from endoparse_connectors.orders.hl7_message import MessageError, Segment, read_header

# Stands in for the header of something that is not a message.
UNKNOWN_HEADER = read_header(b"MSH|^~\\&|||||||||P|2.5.1")
# With these in MSH-15, the sender uses enhanced mode and waits for an accept acknowledgment.
_ENHANCED = ("AL", "ER", "SU")
# Up to version 2.4, an error is described in ERR-1.
_OLD_VERSIONS = ("2.1", "2.2", "2.3", "2.3.1", "2.4")


def acknowledge(header: Segment, error: MessageError | None = None) -> bytes:
    """The answer has the message's own delimiters, version and character set."""
    bar, component, repetition, escape, subcomponent = list(header.delimiters)
    stored, try_again, refused = ("CA", "CE", "CR") if _is_enhanced(header) else ("AA", "AR", "AE")

    def quote(number: int) -> str:
        return repetition.join(each.written for each in header.repetitions(number))

    version = header[12].text or "2.5.1"
    # Version 2.3 has no third component, which names the structure.
    kind = ["ACK", header[9][2].written, "" if version == "2.3" else "ACK"]
    msh = ["MSH", header.delimiters[1:], quote(5) or "ENDOPARSE", quote(6), quote(3), quote(4)]
    msh += [f"{now():%Y%m%d%H%M%S%z}", "", component.join(kind).rstrip(component)]
    msh += [secrets.token_hex(10), quote(11) or "P", quote(12) or version, *[""] * 5, quote(18)]
    segments = [msh, ["MSA", stored, quote(10)]]
    if error:
        escapes = zip(header.delimiters, "FSRET", strict=True)
        text = str(error).translate({ord(k): f"{escape}{v}{escape}" for k, v in escapes})
        condition = (*error.fault.value, "HL70357")
        segments[1] = ["MSA", try_again if error.is_retryable else refused, quote(10), text]
        if version in _OLD_VERSIONS:
            segments.append(["ERR", component * 3 + subcomponent.join(condition)])
        else:
            segments.append(["ERR", "", "", component.join(condition), "E", "", "", "", text])
    written = "".join(bar.join(each).rstrip(bar) + "\r" for each in segments)
    return written.encode("latin-1", "replace")


def _is_enhanced(header: Segment) -> bool:
    return header[15].text in _ENHANCED
