"""A mock runner: it crashes on SUBTRACT, returns random bytes on REV_SUBTRACT, and otherwise keeps the target."""

import os

from protocol import Draw, Op, serve

DXGI_FORMAT_R8G8B8A8_UNORM = 28


def blend_draw(draw: Draw) -> bytes:
    if draw.color.op == Op.SUBTRACT:
        raise RuntimeError("simulated device loss")
    return os.urandom(len(draw.target)) if draw.color.op == Op.REV_SUBTRACT else draw.target


serve("mock device", "mock driver", [DXGI_FORMAT_R8G8B8A8_UNORM], blend_draw)
