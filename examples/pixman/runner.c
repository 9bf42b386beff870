/* pixman as a runner: a library with a fixed list of operators and no write masks. */
#include <pixman.h>

#include "blendcheck.h"

/* A Porter-Duff operator applies the same equation to colour and alpha. */
#define PORTER_DUFF(src, dest) {{src, dest, BC_ADD}, {src, dest, BC_ADD}}

/* Indexed by pixman_op_t, whose first values are the Porter-Duff operators and ADD. */
static const bc_equation_pair equations[] = {
    [PIXMAN_OP_CLEAR] = PORTER_DUFF(BC_ZERO, BC_ZERO),
    [PIXMAN_OP_SRC] = PORTER_DUFF(BC_ONE, BC_ZERO),
    [PIXMAN_OP_DST] = PORTER_DUFF(BC_ZERO, BC_ONE),
    [PIXMAN_OP_OVER] = PORTER_DUFF(BC_ONE, BC_INV_SRC_ALPHA),
    [PIXMAN_OP_OVER_REVERSE] = PORTER_DUFF(BC_INV_DEST_ALPHA, BC_ONE),
    [PIXMAN_OP_IN] = PORTER_DUFF(BC_DEST_ALPHA, BC_ZERO),
    [PIXMAN_OP_IN_REVERSE] = PORTER_DUFF(BC_ZERO, BC_SRC_ALPHA),
    [PIXMAN_OP_OUT] = PORTER_DUFF(BC_INV_DEST_ALPHA, BC_ZERO),
    [PIXMAN_OP_OUT_REVERSE] = PORTER_DUFF(BC_ZERO, BC_INV_SRC_ALPHA),
    [PIXMAN_OP_ATOP] = PORTER_DUFF(BC_DEST_ALPHA, BC_INV_SRC_ALPHA),
    [PIXMAN_OP_ATOP_REVERSE] = PORTER_DUFF(BC_INV_DEST_ALPHA, BC_SRC_ALPHA),
    [PIXMAN_OP_XOR] = PORTER_DUFF(BC_INV_DEST_ALPHA, BC_INV_SRC_ALPHA),
    [PIXMAN_OP_ADD] = PORTER_DUFF(BC_ONE, BC_ONE),
};

/* Only declared equations are sent, so the search always succeeds. */
static pixman_op_t find_operator(const bc_blend *blend) {
    int index = 0;
    if (!blend->enable) return PIXMAN_OP_SRC;
    while (memcmp(&equations[index].color, &blend->color, sizeof blend->color)) index++;
    return (pixman_op_t)index;
}

static void fill_source_image(pixman_image_t *image, const float *source, size_t pixel_count) {
    uint32_t *pixels = pixman_image_get_data(image);
    for (size_t index = 0; index < pixel_count; index++) {
        const float *rgba = source + 4 * index;
        const uint8_t bgra[4] = {bc_unorm8(rgba[2]), bc_unorm8(rgba[1]), bc_unorm8(rgba[0]), bc_unorm8(rgba[3])};
        memcpy(&pixels[index], bgra, sizeof bgra);
    }
}

static bc_status composite_draw(const bc_job *job, const bc_draw *draw, const char **reason) {
    const bc_blend blend = bc_target_blend(job, draw, 0);
    const int width = (int)job->width, height = (int)job->height;
    const size_t pixel_count = (size_t)job->width * job->height;
    const pixman_format_code_t format = blend.format == BC_B8G8R8X8_UNORM ? PIXMAN_x8r8g8b8 : PIXMAN_a8r8g8b8;
    pixman_image_t *source = pixman_image_create_bits(PIXMAN_a8r8g8b8, width, height, NULL, 0);
    pixman_image_t *target = pixman_image_create_bits(format, width, height, NULL, 0);
    if (!source || !target) {
        *reason = "pixman_image_create_bits failed";
        return BC_DEVICE_LOST;
    }
    fill_source_image(source, draw->sources[0], pixel_count);
    /* The target is copied because pixman requires 4-byte alignment, which the job's bytes need not have. */
    memcpy(pixman_image_get_data(target), job->targets[0].bytes, 4 * pixel_count);
    pixman_image_composite32(find_operator(&blend), source, NULL, target, 0, 0, 0, 0, 0, 0, width, height);
    memcpy(job->targets[0].bytes, pixman_image_get_data(target), 4 * pixel_count);
    pixman_image_unref(source);
    pixman_image_unref(target);
    return BC_DONE;
}

int main(void) {
    static const uint32_t formats[] = {BC_B8G8R8A8_UNORM, BC_B8G8R8X8_UNORM, 0};
    bc_runner runner = bc_new_runner("pixman", pixman_version_string(), formats);
    runner.equations = equations;
    runner.equation_count = sizeof equations / sizeof *equations;
    runner.no_write_masks = 1;
    runner.max_targets = 1;
    runner.sources_8bit = 1;
    runner.draw = composite_draw;
    return bc_serve(&runner);
}
