"""Reading the headers of H.264 frames, to learn which frames each one is predicted from.

Clause numbers and the names in comments are those of ITU-T H.264.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import av
from av.video.stream import VideoStream

_SLICE, _IDR_SLICE, _SEQUENCE_SET, _PICTURE_SET = 1, 5, 7, 8
_P, _B, _I = 0, 1, 2
_PROFILES_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}
_START_CODE = re.compile(b"\0\0\1")
# Enough for the headers that are read here. A longer one counts as unreadable.
_HEADER_BYTES = 256


class FrameHeader(NamedTuple):
    is_b: bool
    is_idr: bool
    # Later frames may be predicted from this one.
    is_reference: bool
    # False only if this frame is certain to decode the same without any earlier B-frame.
    may_need_b_frames: bool
    # The packet also holds parameter sets, which later frames may need.
    has_parameters: bool


class _UnreadableError(Exception):
    """The header is damaged, or uses a feature that is not followed here, such as interlacing."""


class _SequenceSet(NamedTuple):
    has_chroma: bool
    frame_number_bits: int
    order_bits: int
    max_references: int


class _PictureSet(NamedTuple):
    sequence_id: int
    has_bottom_order: bool
    # For each of the two reference lists.
    list_lengths: tuple[int, int]
    # By slice type: P, and then B.
    has_weights: tuple[bool, bool]


class _Slice(NamedTuple):
    is_b: bool
    frame_number: int
    # How many reference frames back each frame in the first list is. None if it is not stated.
    distances: list[int] | None
    # It keeps a long-term reference or restarts the numbering, which `distances` cannot express.
    has_special_marking: bool
    sequence: _SequenceSet


class HeaderReader:
    """Give it each packet of one stream, in decoding order."""

    def __init__(self, stream: VideoStream) -> None:
        self._sequence_sets: dict[int, _SequenceSet] = {}
        self._picture_sets: dict[int, _PictureSet] = {}
        # For each reference frame since the last IDR picture, whether it is a B-frame. None if a
        # frame has been lost or not understood since then.
        self._references: list[bool] | None = None
        for unit in _stream_parameters(stream):
            self._read_parameters(unit)

    def read(self, packet: "av.Packet[VideoStream]") -> FrameHeader | None:
        """None for a frame that is damaged or interlaced, or whose stream never reorders frames."""
        units = list(_packet_units(packet))
        has_parameters = any([self._read_parameters(unit) for unit in units])  # noqa: C419
        units = [unit for unit in units if unit[0] & 31 in (_SLICE, _IDR_SLICE)]
        try:
            slices = [self._read_slice(unit) for unit in units]
        except (_UnreadableError, KeyError):
            slices = []
        if len({(each.is_b, each.frame_number) for each in slices}) != 1:
            self._references = None
            return None
        is_idr, is_reference, first = units[0][0] & 31 == _IDR_SLICE, units[0][0] > 31, slices[0]
        references = [] if is_idr else self._references
        expected_number = len(references or ()) % 2**first.sequence.frame_number_bits
        if first.frame_number != expected_number or any(s.has_special_marking for s in slices):
            references = None
        may_need_b = any(_may_need_b_frames(each, references) for each in slices)
        if references is not None and is_reference:
            references.append(first.is_b)
        self._references = references
        return FrameHeader(first.is_b, is_idr, is_reference, may_need_b, has_parameters)

    def _read_parameters(self, unit: memoryview) -> bool:
        """Whether the unit is a parameter set."""
        kind = unit[0] & 31
        try:
            if kind == _SEQUENCE_SET:
                self._read_sequence_set(_Bits(unit))
            elif kind == _PICTURE_SET:
                self._read_picture_set(_Bits(unit))
        except _UnreadableError:
            (self._sequence_sets if kind == _SEQUENCE_SET else self._picture_sets).clear()
        return kind in (_SEQUENCE_SET, _PICTURE_SET)

    def _read_sequence_set(self, bits: "_Bits") -> None:
        """Clause 7.3.2.1.1."""
        profile, _constraints_and_level, set_id = bits.fixed(8), bits.fixed(16), bits.number(31)
        chroma_format = 1
        if profile in _PROFILES_WITH_CHROMA_FORMAT:
            chroma_format = bits.number(3)
            if chroma_format == 3:
                bits.expect_zero()  # separate_colour_plane_flag
            bits.skip_numbers(2)  # bit depths
            bits.flag()  # qpprime_y_zero_transform_bypass_flag
            for index in range((12 if chroma_format == 3 else 8) if bits.flag() else 0):
                if bits.flag():
                    _skip_scaling_list(bits, 16 if index < 6 else 64)
        frame_number_bits = bits.number(12) + 4
        bits.number(0)  # pic_order_cnt_type
        order_bits, max_references = bits.number(12) + 4, bits.number(16)
        bits.flag()  # gaps_in_frame_num_value_allowed_flag
        bits.skip_numbers(2)  # width and height
        if not bits.flag():  # frame_mbs_only_flag
            raise _UnreadableError
        self._sequence_sets[set_id] = _SequenceSet(
            chroma_format > 0, frame_number_bits, order_bits, max_references
        )

    def _read_picture_set(self, bits: "_Bits") -> None:
        """Clause 7.3.2.2."""
        set_id, sequence_id = bits.number(255), bits.number(31)
        bits.flag()  # entropy_coding_mode_flag
        has_bottom_order = bits.flag()
        bits.number(0)  # num_slice_groups_minus1
        lengths = bits.number(31) + 1, bits.number(31) + 1
        has_weights = bits.flag(), bits.fixed(2) == 1
        bits.skip_numbers(3)  # quantisers
        bits.fixed(2)  # deblocking_filter_control_present_flag, constrained_intra_pred_flag
        bits.expect_zero()  # redundant_pic_cnt_present_flag
        self._picture_sets[set_id] = _PictureSet(
            sequence_id, has_bottom_order, lengths, has_weights
        )

    def _read_slice(self, unit: memoryview) -> _Slice:
        """Clause 7.3.3."""
        bits, is_idr = _Bits(unit), unit[0] & 31 == _IDR_SLICE
        bits.number()  # first_mb_in_slice
        kind, picture = bits.number(9) % 5, self._picture_sets[bits.number()]
        sequence = self._sequence_sets[picture.sequence_id]
        frame_number = bits.fixed(sequence.frame_number_bits)
        bits.skip_numbers(is_idr)  # idr_pic_id
        bits.fixed(sequence.order_bits)
        bits.skip_numbers(picture.has_bottom_order)
        distances: list[int] | None = []
        if kind in (_P, _B):
            if kind == _B:
                bits.flag()  # direct_spatial_mv_pred_flag
            lengths = list(picture.list_lengths[: 1 + kind])
            if bits.flag():
                lengths = [bits.number(31) + 1 for _ in lengths]
            distances, *_ = [_read_list(bits, length, sequence) for length in lengths]
            if picture.has_weights[kind]:
                _skip_weights(bits, sum(lengths), sequence)
        elif kind != _I:
            raise _UnreadableError
        is_special = unit[0] > 31 and (bool(bits.fixed(2) & 1) if is_idr else _read_marking(bits))
        return _Slice(kind == _B, frame_number, distances, is_special, sequence)


def is_idr_picture(packet: "av.Packet[VideoStream]") -> bool:
    """Frames can refer back past any other kind of keyframe."""
    is_h264 = packet.stream.codec_context.name == "h264"
    return is_h264 and any(unit[0] & 31 == _IDR_SLICE for unit in _packet_units(packet))


def _may_need_b_frames(header: _Slice, references: list[bool] | None) -> bool:
    if header.is_b or header.distances is None or references is None:
        return True
    # A decoder puts a stand-in where a frame is missing. The stand-ins push out older frames, so
    # that only this many of the latest ones are certain to be there.
    reach = min(len(references), header.sequence.max_references)
    return not all(1 <= each <= reach and not references[-each] for each in header.distances)


def _read_list(bits: "_Bits", length: int, sequence: _SequenceSet) -> list[int] | None:
    """How far back each frame of a P slice's reference list is. Clauses 7.3.3.1 and 8.2.4.3."""
    if not bits.flag():
        # The default list starts with the latest frame. The rest depends on what was removed.
        return [1] if length == 1 else None
    distances, distance, has_long_term = [], 0, False
    while (operation := bits.number(3)) != 3:
        step = bits.number() + 1
        distance = (distance + (-step if operation else step)) % 2**sequence.frame_number_bits
        distances.append(distance)
        has_long_term |= operation == 2
    return None if has_long_term or len(distances) < length else distances


def _read_marking(bits: "_Bits") -> bool:
    """Whether the frame does more than remove short-term references. Clause 7.3.3.3."""
    operation = bits.number(6) if bits.flag() else 0
    while operation == 1:
        bits.number()
        operation = bits.number(6)
    return operation != 0


def _skip_weights(bits: "_Bits", reference_count: int, sequence: _SequenceSet) -> None:
    """Clause 7.3.3.2."""
    bits.skip_numbers(1 + sequence.has_chroma)
    for _ in range(reference_count):
        bits.skip_numbers(2 * bits.flag())
        if sequence.has_chroma:
            bits.skip_numbers(4 * bits.flag())


def _skip_scaling_list(bits: "_Bits", length: int) -> None:
    """Clause 7.3.2.1.1.1."""
    scale = 8
    for _ in range(length):
        code = bits.number()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if not scale:
            return


def _stream_parameters(stream: VideoStream) -> Iterator[memoryview]:
    header = stream.codec_context.extradata or b""
    if not _length_bytes(header):
        yield from _units_between_start_codes(memoryview(header))
        return
    # The sequence sets and then the picture sets: a count, and each set after its length.
    rest = memoryview(header)[5:]
    for count_mask in (31, 255):
        count, rest = int.from_bytes(rest[:1]) & count_mask, rest[1:]
        for _ in range(count):
            end = 2 + int.from_bytes(rest[:2])
            yield from filter(None, [rest[2:end]])
            rest = rest[end:]


def _packet_units(packet: "av.Packet[VideoStream]") -> Iterator[memoryview]:
    """The packet's NAL units, none of which is empty."""
    rest, length_bytes = memoryview(packet), _length_bytes(packet.stream.codec_context.extradata)
    if not length_bytes:
        yield from _units_between_start_codes(rest)
        return
    while (size := int.from_bytes(rest[:length_bytes])) and len(rest) > length_bytes:
        yield rest[length_bytes : length_bytes + size]
        rest = rest[length_bytes + size :]


def _units_between_start_codes(content: memoryview) -> Iterator[memoryview]:
    starts = (found.end() for found in _START_CODE.finditer(content))
    return (content[start:] for start in starts if start < len(content))


def _length_bytes(header: bytes | None) -> int:
    """In MP4 and Matroska, each NAL unit follows its length. Elsewhere this is zero."""
    return (header[4] & 3) + 1 if header and len(header) > 4 and header[0] == 1 else 0


class _Bits:
    """The start of a NAL unit's payload."""

    def __init__(self, unit: memoryview) -> None:
        payload = bytes(unit[1:_HEADER_BYTES]).replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(payload), 8 * len(payload)

    def fixed(self, count: int) -> int:
        if count > self._left:
            raise _UnreadableError
        self._left -= count
        read = self._value >> self._left
        self._value ^= read << self._left
        return read

    def flag(self) -> bool:
        return bool(self.fixed(1))

    def expect_zero(self) -> None:
        if self.flag():
            raise _UnreadableError

    def number(self, at_most: int = 2**32) -> int:
        """An Exp-Golomb code. Clause 9.1."""
        zeros = self._left - self._value.bit_length()
        if (read := self.fixed(2 * zeros + 1) - 1) > at_most:
            raise _UnreadableError
        return read

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()
