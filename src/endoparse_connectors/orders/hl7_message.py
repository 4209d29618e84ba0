"""Decodes an HL7 v2 message, and reads its fields. The `hl7` package splits it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

import hl7

# A field that holds this is to be cleared. An empty field says nothing.
_NULL = '""'
# The limit for the segments that are read. Attachments in other segments do not count.
_MAX_PARSED_CHARACTERS = 2**17
_HEADER = re.compile(r"MSH(?P<delimiters>[!-/:-@\[-`{-~]{5})[^\r\n]{0,2000}")
# Python's codec for each value of MSH-18. See HL7 table 0211.
_CODECS = {
    **dict.fromkeys(("ASCII", "ISO IR6", "UNICODE", "UNICODE UTF-8", "UTF-8"), "utf-8"),
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(2, 10), 15)},
    # Senders that state Latin-1 often use the letters that Windows adds to it, such as Š.
    **dict.fromkeys(("8859/1", "ISO IR100"), "cp1252"),
    **dict.fromkeys(("ISO IR14", "ISO IR87", "ISO IR159"), "iso2022_jp_ext"),
    "GB 18030-2000": "gb18030",
    "BIG-5": "big5",
    "KS X 1001": "euc_kr",
}


class Fault(Enum):
    """The codes and names of HL7 table 0357."""

    SEGMENT = "100", "Segment sequence error"
    MISSING = "101", "Required field missing"
    DATA_TYPE = "102", "Data type error"
    TABLE_VALUE = "103", "Table value not found"
    MESSAGE_TYPE = "200", "Unsupported message type"
    PROCESSING_ID = "202", "Unsupported processing id"
    VERSION = "203", "Unsupported version id"
    INTERNAL = "207", "Application internal error"


class MessageError(Exception):
    """The text goes into the log and the acknowledgment, so it never quotes the message."""

    def __init__(self, fault: Fault, text: str, *, is_retryable: bool = False) -> None:
        super().__init__(text)
        self.fault, self.is_retryable = fault, is_retryable


@dataclass(frozen=True)
class Value:
    """A field's repetition, a component or a subcomponent. Parts are counted from 1, as in HL7."""

    _node: Any
    _segment: "Segment"

    def __getitem__(self, number: int) -> "Value":
        parts = [self._node] if isinstance(self._node, str) else self._node
        return Value(parts[number - 1] if number <= len(parts) else "", self._segment)

    def __bool__(self) -> bool:
        return bool(self.written.strip(f' "{self._segment.delimiters}'))

    @property
    def written(self) -> str:
        return str(self._node)

    @property
    def is_null(self) -> bool:
        return self.written.rstrip(self._segment.delimiters) == _NULL

    @property
    def text(self) -> str | None:
        """The first part, unescaped and on one line. None if it is empty or null."""
        if not isinstance(self._node, str):
            return self[1].text
        plain = "" if self.is_null else self._segment.unescape(self._node)
        return re.sub(r"[\x00-\x20\x7f]+", " ", plain).strip() or None


class Segment:
    def __init__(self, parsed: Any, codec: str) -> None:
        self._parsed, self._codec = parsed, codec
        self.name = str(parsed[0])
        _, bar, repetition, component, subcomponent = parsed.separators
        # In the order of MSH-1 and MSH-2.
        self.delimiters: str = bar + component + repetition + parsed.esc + subcomponent

    def __getitem__(self, number: int) -> Value:
        """The field's first repetition."""
        return self.repetitions(number)[0]

    def repetitions(self, number: int) -> list[Value]:
        field = self._parsed[number] if number < len(self._parsed) else [""]
        return [Value(each, self) for each in field]

    def unescape(self, written: str) -> str:
        """The `hl7` package's own unescaping reads hexadecimal as Latin-1, drops the text after a
        stray backslash, and logs the values that it cannot read.
        """
        replacements = dict(zip("FSRET", self.delimiters, strict=True)) | {"H": "", "N": ""}

        def replace(found: re.Match[str]) -> str:
            if not found[1].startswith("X"):
                return replacements.get(found[1], " ")
            return _decode(bytes.fromhex(found[1][1:]), self._codec)

        mark = re.escape(replacements["E"])
        sequence = r"[FSRETHN]|X(?:[0-9A-Fa-f]{2})+|\.[a-z]{2}[ +-]*[0-9]*"
        return re.sub(f"{mark}({sequence}){mark}", replace, written)


class Segments(list[Segment]):
    def named(self, name: str) -> Iterator[Segment]:
        return (each for each in self if each.name == name)

    def field(self, path: str) -> Value:
        """The value at a path such as "PV1-3.2", in the first segment of that name."""
        name, number, *component = re.split(r"[-.]", path)
        segment = next(self.named(name), None)
        value = segment[int(number)] if segment else Value("", self[0])
        return value[int(component[0])] if component else value

    def first(self, *paths: str) -> Value:
        """The first of these that has a value, or else the first that is null."""
        values = [*map(self.field, paths), Value("", self[0])]
        return max(values, key=lambda each: (bool(each), each.is_null))

    def split_before(self, name: str) -> list[Self]:
        """What comes before the first segment of this name, and then the group that each starts."""
        groups = [type(self)()]
        for segment in self:
            if segment.name == name:
                groups.append(type(self)())
            groups[-1].append(segment)
        return groups


def read_header(content: bytes) -> Segment:
    """The MSH segment, one character for each byte, so that an answer can quote it exactly."""
    found = _HEADER.match(content[:4096].decode("latin-1"))
    if not (found and len(set(found["delimiters"])) == 5 and found[0][3] in found[0][8:10]):
        raise MessageError(Fault.SEGMENT, "this is not an HL7 message, which starts with MSH")
    return Segment(hl7.parse(found[0])[0], "latin-1")


def read_segments(content: bytes, default_codec: str, names: Collection[str]) -> Segments:
    """The segments that have these names, in the character set that the message states."""
    header = read_header(content)
    # A Japanese message lists ASCII or nothing first, and then the set that it switches to.
    stated = [each.text.upper() for each in header.repetitions(18) if each.text]
    codec = _CODECS.get(stated[-1]) if stated else default_codec
    if codec is None:
        raise MessageError(Fault.TABLE_VALUE, "the character set in MSH-18 is not supported")
    # Some senders end segments with a line feed, which others put inside a field.
    starts_segment = rb"[\r\n]+(?=[A-Z][A-Z0-9]{2}%b)" % re.escape(content[3:4])
    lines = re.split(rb"\r\n?|" + starts_segment, content)
    wanted = {name.encode() for name in names}
    text = _decode(b"\r".join(line for line in lines if line[:3] in wanted), codec)
    if len(text) > _MAX_PARSED_CHARACTERS:
        raise MessageError(Fault.DATA_TYPE, "the message has too many or too long segments")
    segments = Segments(Segment(each, codec) for each in hl7.parse(text))
    if len(list(segments.named("MSH"))) > 1:
        raise MessageError(Fault.SEGMENT, "send each message in a frame of its own")
    return segments


def _decode(content: bytes, codec: str) -> str:
    try:
        return content.decode(codec)
    except UnicodeDecodeError:
        advice = "state the right character set in MSH-18, or in the site file"
        raise MessageError(Fault.DATA_TYPE, f"the text is not {codec}: {advice}") from None
