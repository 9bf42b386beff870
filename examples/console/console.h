/* What both implementations of an imaginary console's blender declare: 8-bit inputs, one format and eight factors. */
#ifndef CONSOLE_H
#define CONSOLE_H

#include "blendcheck.h"

typedef void pixel_function(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst);

static inline int serve_console(const char *name, pixel_function *blend_pixel) {
    static const uint32_t formats[] = {BC_R8G8B8A8_UNORM, 0};
    bc_runner runner = bc_new_runner(name, "1.0", formats);
    runner.apis = BC_BIT(BC_D3D12);
    runner.src_factors = runner.dest_factors = BC_RANGE(BC_ZERO, BC_INV_DEST_ALPHA);
    runner.ops = BC_BIT(BC_ADD) | BC_BIT(BC_REV_SUBTRACT);
    runner.sources_8bit = 1;
    runner.pixel = blend_pixel;
    return bc_serve(&runner);
}

#endif
