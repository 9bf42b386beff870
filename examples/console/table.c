/* A second implementation, which looks its factors up in a table as a shader would. It must equal plain.c bit for bit,
 * and has one planted bug that changes results by at most one code. */
#include "console.h"

static int scale_factor(int code) { return code + (code >> 7); }

static void blend_pixel(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst) {
    const int source_alpha = scale_factor(bc_unorm8(src[3])), dest_alpha = dst[3];
    (void)src1;
    for (int channel = 0; channel < 4; channel++) {
        const bc_equation equation = channel == 3 ? blend->alpha : blend->color;
        const int source = bc_unorm8(src[channel]);
        const int factors[] = {
            [BC_ZERO] = 0,
            [BC_ONE] = 256,
            [BC_SRC_COLOR] = scale_factor(source),
            [BC_INV_SRC_COLOR] = 256 - scale_factor(source),
            [BC_SRC_ALPHA] = source_alpha,
            [BC_INV_SRC_ALPHA] = 256 - source_alpha,
            [BC_DEST_ALPHA] = scale_factor(dest_alpha),
            [BC_INV_DEST_ALPHA] = 256 - dest_alpha, /* The planted bug: dest_alpha is not scaled. */
        };
        int result = source;
        if (!(blend->write_mask & BC_BIT(channel))) continue;
        if (blend->enable) {
            const int sign = equation.op == BC_ADD ? 1 : -1;
            result = (dst[channel] * factors[equation.dest] >> 8) + sign * (source * factors[equation.src] >> 8);
        }
        dst[channel] = (uint8_t)(result < 0 ? 0 : result > 255 ? 255 : result);
    }
}

int main(void) { return serve_console("Console, table", blend_pixel); }
