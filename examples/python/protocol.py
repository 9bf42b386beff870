"""blendcheck's runner protocol, for a blender whose jobs have one draw and one target."""

import io
import os
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag
from typing import Any, BinaryIO, NamedTuple

VERSION = struct.pack("<I", 1)
MAX_MESSAGE = 257 << 20
API_D3D12 = 2
PROFILE_D3D12 = 1
FLUSHES_EACH_ANSWER, HAS_FEATURES = 1, 16  # HELO flags
EQUATIONS, NO_WRITE_MASKS, UNBLENDABLE_FORMATS, JOB_FEATURES, MULTISAMPLE_FORMATS = 1, 2, 4, 32, 64  # HELO feature bits
WRITE_MASK_RGBA = 15
EXTENDED_JOB = 256  # a flag in a job's API field
INDEPENDENT_BLEND, HAS_SOURCE1 = 4, 8  # draw flags
ALPHA_TO_COVERAGE, INHERITS_CONSTANT, HAS_SCISSOR, HAS_SHADER_COVERAGE, HAS_DISCARDS = 1, 2, 4, 8, 16  # extended flags
KIND_CLEAR = 2
DONE, UNSUPPORTED = 0, 1

Rgba = tuple[float, ...]

# The numbers of D3D12_BLEND. 12 and 13 are Direct3D 9's two BOTH factors.
FACTORS = frozenset(range(1, 22)) - {12, 13}

# The numbers of DXGI_FORMAT whose sources are integers.
UINT_FORMATS = frozenset({3, 12, 17, 25, 30, 36, 42, 50, 57, 62})
SINT_FORMATS = frozenset({4, 14, 18, 32, 38, 43, 52, 59, 64})
# Maps each format of an sRGB and linear pair to the other.
SRGB_CASTS = {28: 29, 29: 28, 87: 91, 91: 87, 88: 93, 93: 88}


class Op(IntEnum):
    ADD = 1
    SUBTRACT = 2
    REV_SUBTRACT = 3
    MIN = 4
    MAX = 5


class LogicOp(IntEnum):
    CLEAR = 0
    SET = 1
    COPY = 2
    COPY_INVERTED = 3
    NOOP = 4
    INVERT = 5
    AND = 6
    NAND = 7
    OR = 8
    NOR = 9
    XOR = 10
    EQUIV = 11
    AND_REVERSE = 12
    AND_INVERTED = 13
    OR_REVERSE = 14
    OR_INVERTED = 15


class Feature(IntFlag):
    """docs/writing-a-runner.md defines each. PRIMITIVES needs several draws, so this module cannot declare it."""

    NONE = 0
    LOGIC_OP = 1 << 0
    SAMPLE_MASK = 1 << 1
    SHADER_COVERAGE = 1 << 2
    ALPHA_TO_COVERAGE = 1 << 3
    CLEAR = 1 << 4
    TILED = 1 << 5
    SCISSOR = 1 << 6
    PRIMITIVES = 1 << 7
    DISCARD = 1 << 8
    UNWRITTEN_TARGET = 1 << 9
    UNBOUND_OUTPUT = 1 << 10
    PARTIAL_OUTPUT = 1 << 11
    EMPTY_SLOT = 1 << 12
    REBINDING = 1 << 13
    SRGB_CAST = 1 << 14
    INHERITED_CONSTANT = 1 << 15
    DEFAULT_CONSTANT = 1 << 16
    SINGLE_SAMPLE_COVERAGE = 1 << 17


class Binding(NamedTuple):
    is_bound: int = 1
    slot: int = 0
    output_components: int = 4
    is_srgb_cast: int = 0


DEFAULT_BINDING = Binding()


class Equation(NamedTuple):
    src: int
    dest: int
    op: int


@dataclass
class Draw:
    format: int
    enable: bool
    color: Equation
    alpha: Equation
    write_mask: int
    constant: Rgba
    source: list[Rgba]
    source1: list[Rgba]
    target: bytes  # for each sample, the surface's rows from the top
    source_size: tuple[int, int] = (0, 0)  # the width and height of the sources, which repeat over a tiled surface
    surface_size: tuple[int, int] = (0, 0)
    # The remaining fields differ from their defaults only for what `Limits` declares.
    features: Feature = Feature.NONE
    sample_count: int = 1
    sample_mask: int = 0xFFFFFFFF
    alpha_to_coverage: bool = False
    logic_op: LogicOp | None = None
    is_clear: bool = False
    inherits_constant: bool = False
    scissor: tuple[int, ...] | None = None  # x, y, width and height
    binding: Binding = DEFAULT_BINDING
    shader_coverage: Sequence[int] = ()
    discards: Sequence[int] = ()

    @property
    def view_format(self) -> int:
        return SRGB_CASTS[self.format] if self.binding.is_srgb_cast else self.format


@dataclass
class Limits:
    """Optional restrictions on, and additions to, the jobs that a blender is sent."""

    # The supported (colour, alpha) pairs, or None for all. Draws with blending off are sent regardless.
    equations: Sequence[tuple[Equation, Equation]] | None = None
    # If False, only draws that write all of R, G, B and A are sent.
    write_masks: bool = True
    # The subset of the formats that is sent only with blending off.
    unblendable_formats: Sequence[int] = ()
    # The features that a job may use.
    features: Feature = Feature.NONE
    # The (format, sample count) pairs with 2, 4 or 8 samples that a job may have.
    multisample_formats: Sequence[tuple[int, int]] = ()

    def allows_draw(self, draw: Draw) -> bool:
        if draw.features not in self.features:
            return False
        if draw.sample_count > 1 and (draw.view_format, draw.sample_count) not in self.multisample_formats:
            return False
        if not self.write_masks and draw.write_mask != WRITE_MASK_RGBA:
            return False
        is_listed = self.equations is None or (draw.color, draw.alpha) in self.equations
        return not draw.enable or (is_listed and draw.view_format not in self.unblendable_formats)


def serve(
    device: str, driver: str, formats: list[int], blend: Callable[[Draw], bytes], limits: Limits | None = None
) -> None:
    """Answers Direct3D 12 jobs on the DXGI `formats` with `blend`, which returns the target's new bytes."""
    limits = limits or Limits()
    # From here on, print() goes to standard error and cannot corrupt the answers.
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        answers.write(b"blendcheck<\n" + VERSION)
        _send_message(answers, b"HELO", _encode_hello(device, driver, formats, limits))
        for job in _read_jobs(sys.stdin.buffer):
            job_id, draw = job[:8], _parse_job(job[8:])
            # An exported file may hold jobs outside the declaration.
            if draw and {draw.format, draw.view_format} <= set(formats) and limits.allows_draw(draw):
                outcome = _encode_words(DONE, 0, 0) + blend(replace(draw, target=_expand_tiles(draw)))
            else:
                outcome = _encode_words(UNSUPPORTED) + _encode_text("the job is outside the runner's declaration")
            _send_message(answers, b"ANSW", outcome + job_id)


def _encode_hello(device: str, driver: str, formats: list[int], limits: Limits) -> bytes:
    features = _encode_features(limits)
    flags = FLUSHES_EACH_ANSWER | (HAS_FEATURES if features else 0)
    sets = _encode_set([API_D3D12]), _encode_set(FACTORS), _encode_set(FACTORS), _encode_set(Op)
    max_targets, max_draws = 1, 1
    words = _encode_words(PROFILE_D3D12, flags, *sets, max_targets, max_draws, len(formats), *formats)
    return words + _encode_text(device) + _encode_text(driver) + features


def _encode_features(limits: Limits) -> bytes:
    """Returns the feature bits followed by their data, or no bytes for the default `limits`."""
    bits, data = 0, b""
    if limits.equations is not None:
        bits |= EQUATIONS
        data += _encode_words(len(limits.equations))
        data += b"".join(_encode_words(*color, *alpha) for color, alpha in limits.equations)
    if not limits.write_masks:
        bits |= NO_WRITE_MASKS
    if limits.unblendable_formats:
        bits |= UNBLENDABLE_FORMATS
        data += _encode_words(len(limits.unblendable_formats), *limits.unblendable_formats)
    if limits.features:
        bits |= JOB_FEATURES
        data += _encode_words(limits.features)
    if limits.multisample_formats:
        bits |= MULTISAMPLE_FORMATS
        data += _encode_words(len(limits.multisample_formats))
        data += b"".join(_encode_words(*pair) for pair in limits.multisample_formats)
    return _encode_words(bits) + data if bits else b""


def _read_jobs(stream: BinaryIO) -> Iterator[bytes]:
    if stream.read(16) != b"blendcheck>\n" + VERSION:
        sys.exit("expected the signature blendcheck> and protocol version 1 at the start of the input")
    while header := stream.read(8):
        size = int.from_bytes(header[4:], "little")
        if len(header) < 8 or size > MAX_MESSAGE or len(body := stream.read(size)) < size:
            sys.exit(f"a message is truncated, or exceeds the limit of {MAX_MESSAGE} bytes")
        if header[:4] == b"JOB ":
            yield body


def _parse_job(job: bytes) -> Draw | None:
    """Returns None unless `job` is a Direct3D 12 job with one target and one draw."""
    stream = io.BytesIO(job)
    api, width, height, target_count, draw_count, format_, _, _ = _read_words(stream, 8)
    if (api & ~EXTENDED_JOB, target_count, draw_count) != (API_D3D12, 1, 1):
        return None
    features, sample_count, surface_width, surface_height = (
        _read_words(stream, 4) if api & EXTENDED_JOB else (0, 1, 0, 0)
    )
    flags, *constant = struct.unpack("<I4f", stream.read(20))
    entries = [_read_words(stream, 8) for _ in range(8)]
    pixel_count = width * height
    layout = "<4I" if format_ in UINT_FORMATS else "<4i" if format_ in SINT_FORMATS else "<4f"
    colors = list(struct.iter_unpack(layout, stream.read(16 * pixel_count * (2 if flags & HAS_SOURCE1 else 1))))
    source, source1 = colors[:pixel_count], colors[pixel_count:] or [(0.0,) * 4] * pixel_count
    extended_fields = _read_extended_fields(stream, pixel_count) if api & EXTENDED_JOB else {}
    slot = extended_fields.get("binding", DEFAULT_BINDING).slot
    enable, *equations, write_mask = entries[slot if flags & INDEPENDENT_BLEND else 0]
    return Draw(
        format=format_,
        enable=bool(enable),
        color=Equation(*equations[:3]),
        alpha=Equation(*equations[3:]),
        write_mask=write_mask,
        constant=tuple(constant),
        source=source,
        source1=source1,
        target=stream.read(),
        source_size=(width, height),
        surface_size=(surface_width or width, surface_height or height),
        features=Feature(features),
        sample_count=sample_count,
        **extended_fields,
    )


def _read_extended_fields(stream: BinaryIO, pixel_count: int) -> dict[str, Any]:
    """Returns the fields of `Draw` that follow the sources in an extended job."""
    flags, kind, sample_mask, *scissor = _read_words(stream, 7)
    # A valid state has a logic op only in its first entry, and the job has only the first target.
    has_logic_op, logic_op = _read_words(stream, 8 * 2)[:2]
    binding = Binding(*_read_words(stream, 8 * 4)[:4])
    return {
        "sample_mask": sample_mask,
        "alpha_to_coverage": bool(flags & ALPHA_TO_COVERAGE),
        "logic_op": LogicOp(logic_op) if has_logic_op else None,
        "is_clear": kind == KIND_CLEAR,
        "inherits_constant": bool(flags & INHERITS_CONSTANT),
        "scissor": tuple(scissor) if flags & HAS_SCISSOR else None,
        "binding": binding,
        "shader_coverage": _read_words(stream, pixel_count if flags & HAS_SHADER_COVERAGE else 0),
        "discards": _read_words(stream, pixel_count if flags & HAS_DISCARDS else 0),
    }


def _expand_tiles(draw: Draw) -> bytes:
    """Returns `draw.target`, which has the sources' size, repeated over the surface."""
    (width, height), (surface_width, surface_height) = draw.source_size, draw.surface_size
    tile_row_size = len(draw.target) // (height * draw.sample_count)
    row_size = tile_row_size // width * surface_width
    starts = range(0, len(draw.target), tile_row_size)
    rows = [(draw.target[start : start + tile_row_size] * (surface_width // width + 1))[:row_size] for start in starts]
    return b"".join(
        rows[sample * height + y % height] for sample in range(draw.sample_count) for y in range(surface_height)
    )


def _read_words(stream: BinaryIO, count: int) -> tuple[int, ...]:
    return struct.unpack(f"<{count}I", stream.read(4 * count))


def _send_message(stream: BinaryIO, kind: bytes, body: bytes) -> None:
    stream.write(kind + _encode_words(len(body)) + body)
    stream.flush()


def _encode_words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def _encode_text(text: str) -> bytes:
    return _encode_words(len(text.encode())) + text.encode()


def _encode_set(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in numbers)
