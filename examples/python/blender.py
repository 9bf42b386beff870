"""A model of Direct3D 12 blending on R8G8B8A8_UNORM, in Python's floats.

Run it with: blendcheck run --level quick --runner 'exec:python3 examples/python/blender.py'
"""

from collections.abc import Callable
from typing import NamedTuple

from protocol import Draw, Equation, Op, Rgba, serve

R8G8B8A8_UNORM = 28
A = 3


class Operands(NamedTuple):
    src: Rgba
    src1: Rgba
    dst: Rgba
    constant: Rgba


# Maps a D3D12_BLEND number to a function that evaluates the factor for one channel of a pixel.
FACTORS: dict[int, Callable[[Operands, int], float]] = {
    1: lambda pixel, channel: 0.0,
    2: lambda pixel, channel: 1.0,
    3: lambda pixel, channel: pixel.src[channel],
    4: lambda pixel, channel: 1 - pixel.src[channel],
    5: lambda pixel, channel: pixel.src[A],
    6: lambda pixel, channel: 1 - pixel.src[A],
    7: lambda pixel, channel: pixel.dst[A],
    8: lambda pixel, channel: 1 - pixel.dst[A],
    9: lambda pixel, channel: pixel.dst[channel],
    10: lambda pixel, channel: 1 - pixel.dst[channel],
    11: lambda pixel, channel: 1.0 if channel == A else min(pixel.src[A], 1 - pixel.dst[A]),
    14: lambda pixel, channel: pixel.constant[channel],
    15: lambda pixel, channel: 1 - pixel.constant[channel],
    16: lambda pixel, channel: pixel.src1[channel],
    17: lambda pixel, channel: 1 - pixel.src1[channel],
    18: lambda pixel, channel: pixel.src1[A],
    19: lambda pixel, channel: 1 - pixel.src1[A],
    20: lambda pixel, channel: pixel.constant[A],
    21: lambda pixel, channel: 1 - pixel.constant[A],
}

# Maps a D3D12_BLEND_OP to a function of the source, the destination and their two factors.
OPS: dict[int, Callable[[float, float, float, float], float]] = {
    Op.ADD: lambda s, d, fs, fd: s * fs + d * fd,
    Op.SUBTRACT: lambda s, d, fs, fd: s * fs - d * fd,
    Op.REV_SUBTRACT: lambda s, d, fs, fd: d * fd - s * fs,
    Op.MIN: lambda s, d, fs, fd: min(s, d),
    Op.MAX: lambda s, d, fs, fd: max(s, d),
}


def saturate(value: float) -> float:
    """Clamps to [0, 1]. NaN becomes 0."""
    return min(value, 1.0) if value > 0 else 0.0


def evaluate_equation(equation: Equation, pixel: Operands, channel: int) -> float:
    factors = FACTORS[equation.src](pixel, channel), FACTORS[equation.dest](pixel, channel)
    return OPS[equation.op](pixel.src[channel], pixel.dst[channel], *factors)


def blend_draw(draw: Draw) -> bytes:
    target = bytearray(draw.target)
    constant = tuple(map(saturate, draw.constant))
    written_channels = [channel for channel in range(4) if draw.write_mask >> channel & 1]
    for index, (src, src1) in enumerate(zip(draw.source, draw.source1, strict=True)):
        dst = tuple(code / 255 for code in target[4 * index : 4 * index + 4])
        pixel = Operands(tuple(map(saturate, src)), tuple(map(saturate, src1)), dst, constant)
        for channel in written_channels:
            equation = draw.alpha if channel == A else draw.color
            value = evaluate_equation(equation, pixel, channel) if draw.enable else pixel.src[channel]
            target[4 * index + channel] = int(saturate(value) * 255 + 0.5)
    return bytes(target)


if __name__ == "__main__":
    serve("Python model", "Python example 1.0", [R8G8B8A8_UNORM], blend_draw)
