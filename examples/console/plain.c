/* The console's blender, as its software renderer defines it. Each factor is scaled from 0..255 to 0..256, and each
 * product is truncated by a shift, which Direct3D does not permit. */
#include "console.h"

static int get_factor(uint32_t factor, int channel, const uint8_t source[4], const uint8_t destination[4]) {
    switch (factor) {
    case BC_ONE: return 255;
    case BC_SRC_COLOR: return source[channel];
    case BC_INV_SRC_COLOR: return 255 - source[channel];
    case BC_SRC_ALPHA: return source[3];
    case BC_INV_SRC_ALPHA: return 255 - source[3];
    case BC_DEST_ALPHA: return destination[3];
    case BC_INV_DEST_ALPHA: return 255 - destination[3];
    default: return 0;
    }
}

static int multiply(int value, int factor) { return value * (factor + (factor >> 7)) >> 8; }

static void blend_pixel(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst) {
    const uint8_t source[4] = {bc_unorm8(src[0]), bc_unorm8(src[1]), bc_unorm8(src[2]), bc_unorm8(src[3])};
    const uint8_t destination[4] = {dst[0], dst[1], dst[2], dst[3]};
    (void)src1;
    for (int channel = 0; channel < 4; channel++) {
        const bc_equation equation = channel == 3 ? blend->alpha : blend->color;
        int result = source[channel];
        if (blend->enable) {
            const int source_term = multiply(source[channel], get_factor(equation.src, channel, source, destination));
            const int dest_term = multiply(destination[channel], get_factor(equation.dest, channel, source, destination));
            result = equation.op == BC_ADD ? dest_term + source_term : dest_term - source_term;
        }
        if (blend->write_mask & BC_BIT(channel)) dst[channel] = (uint8_t)(result < 0 ? 0 : result > 255 ? 255 : result);
    }
}

int main(void) { return serve_console("Console, plain", blend_pixel); }
