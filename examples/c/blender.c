/* The blender of an integer rasteriser: every colour is four 8-bit codes.
 *
 * With -DTRUNCATE_565 it drops the low bits when it stores B5G6R5, as many rasterisers do, instead of rounding.
 */
#include "blender.h"

enum { R, G, B, A };

typedef struct { int src[4], dst[4], constant[4]; } operands;

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }

static int evaluate_factor(uint32_t number, const operands *in, int channel) {
    switch (number) {
    case BC_ONE: return 255;
    case BC_SRC_COLOR: return in->src[channel];
    case BC_INV_SRC_COLOR: return 255 - in->src[channel];
    case BC_SRC_ALPHA: case BC_BOTHSRCALPHA: return in->src[A];
    case BC_INV_SRC_ALPHA: case BC_BOTHINVSRCALPHA: return 255 - in->src[A];
    case BC_DEST_ALPHA: return in->dst[A];
    case BC_INV_DEST_ALPHA: return 255 - in->dst[A];
    case BC_DEST_COLOR: return in->dst[channel];
    case BC_INV_DEST_COLOR: return 255 - in->dst[channel];
    case BC_SRC_ALPHA_SAT: return channel == A ? 255 : min(in->src[A], 255 - in->dst[A]);
    case BC_BLEND_FACTOR: return in->constant[channel];
    case BC_INV_BLEND_FACTOR: return 255 - in->constant[channel];
    case BC_ALPHA_FACTOR: return in->constant[A];
    case BC_INV_ALPHA_FACTOR: return 255 - in->constant[A];
    default: return 0;
    }
}

static int evaluate_equation(bc_equation equation, const operands *in, int channel) {
    const int src = in->src[channel], dst = in->dst[channel];
    /* As the source factor, Direct3D 9's two BOTH factors set the destination's too. */
    const int is_both_factor = equation.src == BC_BOTHSRCALPHA || equation.src == BC_BOTHINVSRCALPHA;
    const int src_factor = evaluate_factor(equation.src, in, channel);
    const int dst_factor = is_both_factor ? 255 - src_factor : evaluate_factor(equation.dest, in, channel);
    int sum;
    switch (equation.op) {
    case BC_MIN: return min(src, dst);
    case BC_MAX: return max(src, dst);
    case BC_SUBTRACT: sum = src * src_factor - dst * dst_factor; break;
    case BC_REV_SUBTRACT: sum = dst * dst_factor - src * src_factor; break;
    default: sum = src * src_factor + dst * dst_factor; break;
    }
    return min((max(sum, 0) + 127) / 255, 255);
}

static int expand_depth(int code, int bits) {
    const int max_code = (1 << bits) - 1;
    return ((code & max_code) * 255 + max_code / 2) / max_code;
}

static int reduce_depth(int code, int bits) {
#ifdef TRUNCATE_565
    return code >> (8 - bits);
#else
    return (code * ((1 << bits) - 1) + 127) / 255;
#endif
}

static void load_pixel(uint32_t format, const uint8_t *pixel, int color[4]) {
    if (format == BC_B5G6R5_UNORM) {
        const int bits = pixel[0] | pixel[1] << 8;
        color[R] = expand_depth(bits >> 11, 5);
        color[G] = expand_depth(bits >> 5, 6);
        color[B] = expand_depth(bits, 5);
        color[A] = 255; /* absent alpha reads as 1 */
    } else {
        for (int channel = R; channel <= A; channel++) color[channel] = pixel[channel];
    }
}

static void store_pixel(uint32_t format, uint8_t *pixel, const int color[4]) {
    if (format == BC_B5G6R5_UNORM) {
        const int bits = reduce_depth(color[R], 5) << 11 | reduce_depth(color[G], 6) << 5 |
                         reduce_depth(color[B], 5);
        pixel[0] = (uint8_t)bits;
        pixel[1] = (uint8_t)(bits >> 8);
    } else {
        for (int channel = R; channel <= A; channel++) pixel[channel] = (uint8_t)color[channel];
    }
}

void blend_pixel(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst) {
    operands in;
    int out[4];
    (void)src1;
    load_pixel(blend->format, dst, in.dst);
    for (int channel = R; channel <= A; channel++) {
        in.src[channel] = bc_unorm8(src[channel]);
        in.constant[channel] = bc_unorm8(blend->constant[channel]);
    }
    for (int channel = R; channel <= A; channel++) {
        if (!(blend->write_mask >> channel & 1)) out[channel] = in.dst[channel];
        else if (!blend->enable) out[channel] = in.src[channel];
        else out[channel] = evaluate_equation(channel == A ? blend->alpha : blend->color, &in, channel);
    }
    store_pixel(blend->format, dst, out);
}

bc_runner describe_blender(void) {
    static const uint32_t formats[] = {BC_R8G8B8A8_UNORM, BC_B5G6R5_UNORM, 0};
    const uint32_t dual_source = BC_RANGE(BC_SRC1_COLOR, BC_INV_SRC1_ALPHA);
    bc_runner runner = bc_new_runner("Integer rasteriser", "C example 1.0", formats);
    runner.src_factors &= ~dual_source;
    runner.dest_factors &= ~dual_source;
    runner.sources_8bit = 1;
    runner.pixel = blend_pixel;
    return runner;
}
