/* The rest of the output merger on three RGBA8 formats: samples, coverage, logic ops, clears, tiles and bindings. */
#include "blendcheck.h"

static float saturate(float value) { return value > 0.0f ? (value < 1.0f ? value : 1.0f) : 0.0f; }

static uint32_t apply_logic_op(uint32_t op, uint32_t s, uint32_t d) {
    /* In order of D3D12_LOGIC_OP. */
    const uint32_t results[] = {0,     ~0u,      s,     ~s,       d,      ~d,     s & d,  ~(s & d),
                                s | d, ~(s | d), s ^ d, ~(s ^ d), s & ~d, ~s & d, s | ~d, ~s | d};
    return results[op];
}

static float evaluate_factor(uint32_t factor, float src_alpha, float constant) {
    switch (factor) {
    case BC_ONE: return 1.0f;
    case BC_SRC_ALPHA: return saturate(src_alpha);
    case BC_INV_SRC_ALPHA: return 1.0f - saturate(src_alpha);
    case BC_BLEND_FACTOR: return saturate(constant);
    default: return 0.0f;
    }
}

static uint8_t compute_channel(const bc_blend *blend, const float src[4], int channel, uint8_t dst) {
    const bc_equation equation = channel == 3 ? blend->alpha : blend->color;
    const uint32_t uint_value = bc_read_uint(&src[channel]);
    const int32_t sint_value = bc_read_sint(&src[channel]);
    if (blend->logic_op.enable) return (uint8_t)apply_logic_op(blend->logic_op.op, uint_value, dst);
    if (blend->format == BC_R8G8B8A8_UINT) return (uint8_t)(uint_value < 255 ? uint_value : 255);
    if (blend->format == BC_R8G8B8A8_SINT)
        return (uint8_t)(sint_value < -128 ? -128 : sint_value < 127 ? sint_value : 127);
    if (!blend->enable) return bc_unorm8(src[channel]);
    return bc_unorm8(saturate(src[channel]) * evaluate_factor(equation.src, src[3], blend->constant[channel]) +
                     dst / 255.0f * evaluate_factor(equation.dest, src[3], blend->constant[channel]));
}

/* Returns the samples that `draw` covers where the shader's outputs are those at index `pixel`. */
static uint32_t compute_coverage(const bc_job *job, const bc_draw *draw, size_t pixel) {
    uint32_t mask = job->api == BC_D3D12 || job->sample_count > 1 ? draw->sample_mask : ~0u;
    if (draw->discards && draw->discards[pixel]) return 0;
    if (draw->shader_coverage) return mask & draw->shader_coverage[pixel];
    if (draw->alpha_to_coverage) {
        const float alpha = saturate(bc_find_first_output(job, draw)[4 * pixel + 3]);
        mask &= BC_BIT((uint32_t)(alpha * job->sample_count + 0.5f)) - 1;
    }
    return mask;
}

static void draw_to_target(const bc_job *job, const bc_draw *draw, uint32_t target) {
    const bc_blend blend = bc_target_blend(job, draw, target);
    for (uint32_t y = draw->scissor.y; y < draw->scissor.y + draw->scissor.height; y++)
        for (uint32_t x = draw->scissor.x; x < draw->scissor.x + draw->scissor.width; x++) {
            const size_t pixel = bc_get_source_index(job, x, y);
            const float *src = draw->sources[target] + 4 * pixel;
            const uint32_t coverage = compute_coverage(job, draw, pixel);
            for (uint32_t sample = 0; sample < job->sample_count; sample++) {
                uint8_t *dst = bc_get_sample(job, target, x, y, sample);
                for (int channel = 0; channel < 4; channel++)
                    if (coverage >> sample & blend.write_mask >> channel & 1)
                        dst[channel] = compute_channel(&blend, src, channel, dst[channel]);
            }
        }
}

/* Replaces the image of sample 0 with the mean of all samples. */
static void resolve_target(const bc_job *job, uint8_t *bytes) {
    const size_t image_size = (size_t)job->surface_width * job->surface_height * 4;
    for (size_t index = 0; index < image_size; index++) {
        uint32_t sum = job->sample_count / 2;
        for (uint32_t sample = 0; sample < job->sample_count; sample++) sum += bytes[sample * image_size + index];
        bytes[index] = (uint8_t)(sum / job->sample_count);
    }
}

/* A clear arrives with blending off and a further primitive with its draw's state, so `draw->kind` is not needed. */
static bc_status run_draw(const bc_job *job, const bc_draw *draw, const char **reason) {
    (void)reason;
    for (uint32_t target = 0; target < job->target_count; target++) {
        const bc_binding binding = draw->bindings[target];
        if (binding.is_bound && binding.output_components) draw_to_target(job, draw, target);
        if (job->is_resolved && draw->index == job->draw_count - 1) resolve_target(job, job->targets[target].bytes);
    }
    return BC_DONE;
}

int main(void) {
    static const uint32_t formats[] = {BC_R8G8B8A8_UNORM, BC_R8G8B8A8_UINT, BC_R8G8B8A8_SINT, 0};
    static const bc_multisample_format multisample_formats[] = {
        {BC_R8G8B8A8_UNORM, 2}, {BC_R8G8B8A8_UNORM, 4}, {BC_R8G8B8A8_UNORM, 8}, {BC_R8G8B8A8_UINT, 4}, {0, 0}};
    bc_runner runner = bc_new_runner("Output merger example", "1.0", formats);
    runner.src_factors = runner.dest_factors =
        BC_RANGE(BC_ZERO, BC_ONE) | BC_RANGE(BC_SRC_ALPHA, BC_INV_SRC_ALPHA) | BC_BIT(BC_BLEND_FACTOR);
    runner.ops = BC_BIT(BC_ADD);
    runner.features = BC_FEATURE_LOGIC_OP | BC_FEATURE_SAMPLE_MASK | BC_FEATURE_SHADER_COVERAGE |
                      BC_FEATURE_ALPHA_TO_COVERAGE | BC_FEATURE_SINGLE_SAMPLE_COVERAGE | BC_FEATURE_DISCARD |
                      BC_FEATURE_CLEAR | BC_FEATURE_TILED | BC_FEATURE_SCISSOR | BC_FEATURE_PRIMITIVES |
                      BC_FEATURE_UNWRITTEN_TARGET | BC_FEATURE_UNBOUND_OUTPUT | BC_FEATURE_PARTIAL_OUTPUT |
                      BC_FEATURE_EMPTY_SLOT | BC_FEATURE_REBINDING;
    runner.multisample_formats = multisample_formats;
    runner.draw = run_draw;
    return bc_serve(&runner);
}
