"""Judges two NumPy blenders with the oracle's C library, through ctypes.

Usage: python3 judge_numpy.py PATH_TO_LIBBLENDCHECK_ORACLE
"""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_float, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np
from numpy.typing import NDArray

# The names of blendcheck.h.
BC_D3D12, BC_PROFILE_D3D12, BC_R8G8B8A8_UNORM = 2, 1, 28
BC_SRC_ALPHA, BC_INV_SRC_ALPHA, BC_ADD = 5, 6, 1
BC_MAX_MESSAGE_SIZE = 256


class Blend(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("api", "format", "srgb_write", "enable")),
        ("color", c_uint32 * 3),
        ("alpha", c_uint32 * 3),
        ("write_mask", c_uint32),
        ("constant", c_float * 4),
        ("logic_op", c_uint32 * 2),
    )


class Pixels(ctypes.Structure):
    _fields_ = (("bytes", c_void_p), ("size", c_size_t), ("pitch", c_size_t))


class ShaderOutputs(ctypes.Structure):
    _fields_ = (
        ("width", c_uint32),
        ("height", c_uint32),
        ("source", Pixels),
        ("source1", Pixels),
        ("has_target_format", c_uint32),
    )


class Counts(ctypes.Structure):
    _fields_ = tuple((name, c_uint64) for name in ("exact", "permitted", "wrong", "unjudged"))


def describe_pixels(array: NDArray[np.generic]) -> Pixels:
    if not array.flags.c_contiguous:
        raise ValueError("expected a C-contiguous array")
    return Pixels(array.ctypes.data, array.nbytes, array.strides[0])


def judge_over(
    library: ctypes.CDLL, source: NDArray[np.float32], before: NDArray[np.uint8], after: NDArray[np.uint8]
) -> Counts:
    """Judges `after` as `source` blended over `before`. Each array has the shape (height, width, 4)."""
    library.bc_new_blend.restype = Blend
    blend = library.bc_new_blend(BC_D3D12, BC_R8G8B8A8_UNORM)
    blend.enable = 1
    blend.color = blend.alpha = (BC_SRC_ALPHA, BC_INV_SRC_ALPHA, BC_ADD)
    sources = ShaderOutputs(source.shape[1], source.shape[0], describe_pixels(source))
    counts, error = Counts(), ctypes.create_string_buffer(BC_MAX_MESSAGE_SIZE)
    judge = library.bc_judge_surface
    judge.argtypes = (
        POINTER(Blend),
        c_uint32,
        POINTER(ShaderOutputs),
        Pixels,
        Pixels,
        POINTER(Counts),
        c_void_p,
        c_size_t,
        c_char_p,
    )
    if judge(blend, BC_PROFILE_D3D12, sources, describe_pixels(before), describe_pixels(after), counts, None, 0, error):
        raise ValueError(error.value.decode())
    return counts


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    generator = np.random.default_rng(0)
    source = generator.random((128, 256, 4), dtype=np.float32)
    before = generator.integers(0, 256, source.shape, dtype=np.uint8)
    alpha = source[..., 3:]
    straight = np.rint(255 * source * alpha + before * (1 - alpha)).astype(np.uint8)
    # This one treats the source as premultiplied, which the state does not say.
    premultiplied = np.rint(255 * source + before * (1 - alpha)).clip(0, 255).astype(np.uint8)

    for name, after, should_pass in (("straight", straight, True), ("premultiplied", premultiplied, False)):
        counts = judge_over(library, source, before, after)
        print(f"{name}: {counts.exact} exact, {counts.permitted} permitted, {counts.wrong} wrong")
        if (counts.exact + counts.permitted == after.size) != should_pass:
            sys.exit(f"{name}: expected it to {'pass' if should_pass else 'fail'}")


if __name__ == "__main__":
    main()
