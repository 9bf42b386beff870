/* blendcheck.h: makes a C or C++ blender a blendcheck runner. C99 or C++11, with nothing to link.
 *
 *     static void blend_pixel(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst) { ... }
 *
 *     int main(void) {
 *         static const uint32_t formats[] = {BC_R8G8B8A8_UNORM, 0};
 *         bc_runner runner = bc_new_runner("My blender", "1.0", formats);
 *         runner.pixel = blend_pixel;
 *         return bc_serve(&runner);
 *     }
 *
 * Then: blendcheck run --runner exec:./my-blender
 * See docs/writing-a-runner.md and docs/protocol.md. The machine must be little-endian.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef BLENDCHECK_H
#define BLENDCHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BC_D3D9, BC_D3D9EX, BC_D3D12 };

enum { BC_PROFILE_EXACT, BC_PROFILE_D3D12, BC_PROFILE_D3D9, BC_PROFILE_VULKAN, BC_PROFILE_OPENGL, BC_PROFILE_METAL };

/* D3D12_BLEND and D3DBLEND share these numbers. */
enum {
    BC_ZERO = 1, BC_ONE, BC_SRC_COLOR, BC_INV_SRC_COLOR, BC_SRC_ALPHA, BC_INV_SRC_ALPHA,
    BC_DEST_ALPHA, BC_INV_DEST_ALPHA, BC_DEST_COLOR, BC_INV_DEST_COLOR, BC_SRC_ALPHA_SAT,
    BC_BOTHSRCALPHA, BC_BOTHINVSRCALPHA, BC_BLEND_FACTOR, BC_INV_BLEND_FACTOR,
    BC_SRC1_COLOR, BC_INV_SRC1_COLOR, BC_SRC1_ALPHA, BC_INV_SRC1_ALPHA, BC_ALPHA_FACTOR, BC_INV_ALPHA_FACTOR
};

/* D3D12_BLEND_OP and D3DBLENDOP share these. */
enum { BC_ADD = 1, BC_SUBTRACT, BC_REV_SUBTRACT, BC_MIN, BC_MAX };

/* DXGI_FORMAT, or 1000 + D3DFORMAT where DXGI has none. A DXGI name lists its channels from bit 0 upward. */
enum {
    BC_R32G32B32A32_FLOAT = 2, BC_R16G16B16A16_FLOAT = 10, BC_R16G16B16A16_UNORM = 11, BC_R16G16B16A16_SNORM = 13,
    BC_R32G32_FLOAT = 16, BC_R10G10B10A2_UNORM = 24, BC_R11G11B10_FLOAT = 26,
    BC_R8G8B8A8_UNORM = 28, BC_R8G8B8A8_UNORM_SRGB = 29, BC_R8G8B8A8_SNORM = 31,
    BC_R16G16_FLOAT = 34, BC_R16G16_UNORM = 35, BC_R16G16_SNORM = 37, BC_R32_FLOAT = 41,
    BC_R8G8_UNORM = 49, BC_R8G8_SNORM = 51, BC_R16_FLOAT = 54, BC_R16_UNORM = 56, BC_R16_SNORM = 58,
    BC_R8_UNORM = 61, BC_R8_SNORM = 63, BC_A8_UNORM = 65, BC_B5G6R5_UNORM = 85, BC_B5G5R5A1_UNORM = 86,
    BC_B8G8R8A8_UNORM = 87, BC_B8G8R8X8_UNORM = 88, BC_B8G8R8A8_UNORM_SRGB = 91, BC_B8G8R8X8_UNORM_SRGB = 93,
    BC_B4G4R4A4_UNORM = 115, BC_X1R5G5B5 = 1024, BC_X4R4G4B4 = 1030, BC_X8B8G8R8 = 1033, BC_A2R10G10B10 = 1035
};

/* Integer formats, which are never blended. Read their sources with bc_read_uint and bc_read_sint. */
enum {
    BC_R32G32B32A32_UINT = 3, BC_R32G32B32A32_SINT = 4, BC_R16G16B16A16_UINT = 12, BC_R16G16B16A16_SINT = 14,
    BC_R32G32_UINT = 17, BC_R32G32_SINT = 18, BC_R10G10B10A2_UINT = 25, BC_R8G8B8A8_UINT = 30, BC_R8G8B8A8_SINT = 32,
    BC_R16G16_UINT = 36, BC_R16G16_SINT = 38, BC_R32_UINT = 42, BC_R32_SINT = 43, BC_R8G8_UINT = 50,
    BC_R8G8_SINT = 52, BC_R16_UINT = 57, BC_R16_SINT = 59, BC_R8_UINT = 62, BC_R8_SINT = 64
};

/* D3D12_LOGIC_OP. */
enum {
    BC_LOGIC_OP_CLEAR, BC_LOGIC_OP_SET, BC_LOGIC_OP_COPY, BC_LOGIC_OP_COPY_INVERTED, BC_LOGIC_OP_NOOP,
    BC_LOGIC_OP_INVERT, BC_LOGIC_OP_AND, BC_LOGIC_OP_NAND, BC_LOGIC_OP_OR, BC_LOGIC_OP_NOR, BC_LOGIC_OP_XOR,
    BC_LOGIC_OP_EQUIV, BC_LOGIC_OP_AND_REVERSE, BC_LOGIC_OP_AND_INVERTED, BC_LOGIC_OP_OR_REVERSE,
    BC_LOGIC_OP_OR_INVERTED
};

/* The bits of bc_runner's and bc_job's `features`. docs/writing-a-runner.md defines each. */
enum {
    BC_FEATURE_LOGIC_OP = 1 << 0, BC_FEATURE_SAMPLE_MASK = 1 << 1, BC_FEATURE_SHADER_COVERAGE = 1 << 2,
    BC_FEATURE_ALPHA_TO_COVERAGE = 1 << 3, BC_FEATURE_CLEAR = 1 << 4, BC_FEATURE_TILED = 1 << 5,
    BC_FEATURE_SCISSOR = 1 << 6, BC_FEATURE_PRIMITIVES = 1 << 7, BC_FEATURE_DISCARD = 1 << 8,
    BC_FEATURE_UNWRITTEN_TARGET = 1 << 9, BC_FEATURE_UNBOUND_OUTPUT = 1 << 10, BC_FEATURE_PARTIAL_OUTPUT = 1 << 11,
    BC_FEATURE_EMPTY_SLOT = 1 << 12, BC_FEATURE_REBINDING = 1 << 13, BC_FEATURE_SRGB_CAST = 1 << 14,
    BC_FEATURE_INHERITED_CONSTANT = 1 << 15, BC_FEATURE_DEFAULT_CONSTANT = 1 << 16,
    BC_FEATURE_SINGLE_SAMPLE_COVERAGE = 1 << 17
};

/* A draw call, one more primitive in the previous draw call, or a clear of each bound target to its first source. */
enum { BC_KIND_DRAW, BC_KIND_PRIMITIVE, BC_KIND_CLEAR };

enum { BC_MAX_TARGETS = 8, BC_MAX_DRAWS = 256 };

/* A set of APIs, factors or ops has bit n set for the item with number n. */
#define BC_BIT(number) (UINT32_C(1) << (number))
#define BC_RANGE(first, last) (BC_BIT((last) + 1) - BC_BIT(first))

typedef struct { uint32_t src, dest, op; } bc_equation;

typedef struct { bc_equation color, alpha; } bc_equation_pair;

typedef struct { uint32_t enable, op; } bc_logic_op;

typedef struct { uint32_t x, y, width, height; } bc_rectangle;

typedef struct { uint32_t format, sample_count; } bc_multisample_format;

/* How one target of a job takes part in a draw. */
typedef struct {
    uint32_t is_bound;          /* 0: the target keeps its bits */
    uint32_t slot;              /* of the target and its shader output; it selects the entry */
    uint32_t output_components; /* 0: the shader has no output for it, so it keeps its bits */
    uint32_t is_srgb_cast;      /* the view has the other format of an sRGB and linear pair */
} bc_binding;

/* The effective state of one target. BOTHSRCALPHA and the unused factors of MIN and MAX are not normalised. */
typedef struct {
    uint32_t api, format;
    uint32_t srgb_write;      /* D3DRS_SRGBWRITEENABLE: blend as the format's _SRGB twin */
    uint32_t enable;          /* 0: only convert and mask the source */
    bc_equation color, alpha; /* equal if Direct3D 9's separate alpha blending is off */
    uint32_t write_mask;      /* R = 1, G = 2, B = 4, A = 8 */
    float constant[4];
    bc_logic_op logic_op;     /* if enabled, it replaces the store on a UINT format */
} bc_blend;

typedef struct {
    uint32_t format;
    uint32_t api_format; /* the D3DFORMAT or DXGI_FORMAT, according to the job's API */
    uint32_t pixel_size;
    uint8_t *bytes;      /* for each sample, the surface's rows from the top, tightly packed, at any alignment */
} bc_target;

typedef struct {
    uint32_t api, width, height, target_count, draw_count;
    bc_target targets[BC_MAX_TARGETS];

    uint32_t features;     /* the BC_FEATURE_ bits that it uses */
    uint32_t sample_count; /* 1, unless the runner declares `multisample_formats` */
    /* The targets' size. With BC_FEATURE_TILED it differs from `width` and `height`, and the sources repeat. */
    uint32_t surface_width, surface_height;
    /* Direct3D 9 multisampling: the last draw must end by storing the resolve of all samples in sample 0. */
    uint32_t is_resolved;
} bc_job;

typedef struct {
    uint32_t enable;
    bc_equation color, alpha;
    uint32_t write_mask;
} bc_entry;

/* One draw, with the state exactly as it was passed to the API. Without features it covers all of every target. */
typedef struct {
    uint32_t index; /* from 0 to the job's draw_count - 1 */
    uint32_t separate_alpha, srgb_write, independent_blend;
    float constant[4];
    bc_entry entries[BC_MAX_TARGETS];
    const float *sources[BC_MAX_TARGETS]; /* for each target, RGBA at each pixel */
    const float *source1;                 /* the second source, or NULL */

    /* These differ from their defaults only for the features that the runner declares. */
    uint32_t kind;                         /* a BC_KIND_ value */
    uint32_t inherits_constant;            /* do not set the constant: `constant` is the value that must be in force */
    uint32_t sample_mask, alpha_to_coverage;
    uint32_t has_scissor;
    bc_rectangle scissor;                  /* the whole surface without `has_scissor` */
    bc_logic_op logic_ops[BC_MAX_TARGETS]; /* for each entry */
    bc_binding bindings[BC_MAX_TARGETS];   /* for each target */
    const uint32_t *shader_coverage;       /* SV_Coverage at each pixel, or NULL; it disables alpha-to-coverage */
    const uint32_t *discards;              /* not 0 at each discarded pixel, or NULL */
} bc_draw;

typedef enum { BC_DONE, BC_UNSUPPORTED, BC_REFUSED, BC_DEVICE_LOST } bc_status;

typedef struct {
    const char *device, *driver;
    const uint32_t *formats; /* ends with 0 */
    uint32_t profile;
    uint32_t apis, src_factors, dest_factors, ops;
    uint32_t max_targets, max_draws;
    int sources_8bit;     /* sources and constants enter as 8-bit UNORM: read them with bc_unorm8 */
    int gamma_space_srgb; /* a Direct3D 9 device without D3DPMISCCAPS_POSTBLENDSRGBCONVERT */
    int refuses_invalid;  /* `draw` also gets invalid Direct3D 12 states, and must return BC_REFUSED */

    /* Set exactly one of these. `pixel` blends into the pixel at `dst`. `draw` blends into all of the job's targets;
     * unless it returns BC_DONE, it must set `*reason` to a string that outlives the call. */
    void (*pixel)(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst);
    bc_status (*draw)(const bc_job *job, const bc_draw *draw, const char **reason);

    /* For a blender with a fixed list of operators; NULL otherwise. If set, `src_factors`, `dest_factors` and `ops`
     * are ignored, and a target with blending on is sent only if its bc_blend's `color` and `alpha` equal a listed
     * pair. A target with blending off is always sent, whatever its equations. */
    const bc_equation_pair *equations;
    uint32_t equation_count;
    int no_write_masks;                  /* only jobs that write all of R, G, B and A are sent */
    const uint32_t *unblendable_formats; /* the subset of `formats` that is sent only with blending off; ends with 0 */

    /* The rest of the output merger. Both require `draw`, except that BC_FEATURE_LOGIC_OP also works with `pixel`. */
    uint32_t features;                                /* BC_FEATURE_ bits */
    const bc_multisample_format *multisample_formats; /* counts of 2, 4 or 8 on `formats`; ends with {0, 0} */
} bc_runner;

/* The input and output streams. Each function transfers up to `size` bytes and returns the count, or 0 at the end. */
typedef struct {
    size_t (*read_some)(void *context, void *bytes, size_t size);
    size_t (*write_some)(void *context, const void *bytes, size_t size);
    void *context;
} bc_io;

/* Returns a runner that declares every blend state on `formats`, no features, and the d3d12 profile. */
static inline bc_runner bc_new_runner(const char *device, const char *driver, const uint32_t *formats) {
    bc_runner runner;
    memset(&runner, 0, sizeof runner);
    runner.device = device;
    runner.driver = driver;
    runner.formats = formats;
    runner.profile = BC_PROFILE_D3D12;
    runner.apis = BC_RANGE(BC_D3D9, BC_D3D12);
    runner.src_factors = runner.dest_factors = BC_RANGE(BC_ZERO, BC_INV_ALPHA_FACTOR);
    runner.ops = BC_RANGE(BC_ADD, BC_MAX);
    runner.max_targets = BC_MAX_TARGETS;
    runner.max_draws = BC_MAX_DRAWS;
    return runner;
}

/* Converts `value` to the nearest 8-bit UNORM code. NaN gives 0. */
static inline uint8_t bc_unorm8(float value) {
    value = value > 0.0f ? value : 0.0f;
    return (uint8_t)((double)(value < 1.0f ? value : 1.0f) * 255.0 + 0.5);
}

/* Return the integer whose bits are at `source`, a component of an integer target's source. */
static inline uint32_t bc_read_uint(const float *source) {
    uint32_t value;
    memcpy(&value, source, sizeof value);
    return value;
}

static inline int32_t bc_read_sint(const float *source) { return (int32_t)bc_read_uint(source); }

/* Returns the other format of an sRGB and linear pair, or `format` if it is in no pair. */
static inline uint32_t bc_cast_srgb(uint32_t format) {
    static const uint32_t pairs[] = {BC_R8G8B8A8_UNORM, BC_R8G8B8A8_UNORM_SRGB, BC_B8G8R8A8_UNORM,
                                     BC_B8G8R8A8_UNORM_SRGB, BC_B8G8R8X8_UNORM, BC_B8G8R8X8_UNORM_SRGB};
    size_t index;
    for (index = 0; index < sizeof pairs / sizeof *pairs; index++)
        if (pairs[index] == format) return pairs[index ^ 1];
    return format;
}

/* Returns the effective state of the target at index `target`: its slot's entry after independent_blend and
 * separate_alpha, and its view's format. The result does not say whether the target is bound and has an output. */
static inline bc_blend bc_target_blend(const bc_job *job, const bc_draw *draw, uint32_t target) {
    const uint32_t slot = draw->bindings[target].slot, entry_index = draw->independent_blend ? slot : 0;
    const uint32_t format = job->targets[target].format;
    const bc_entry *entry = &draw->entries[entry_index];
    bc_blend blend;
    blend.api = job->api;
    blend.format = draw->bindings[target].is_srgb_cast ? bc_cast_srgb(format) : format;
    blend.srgb_write = draw->srgb_write;
    blend.enable = entry->enable;
    blend.color = entry->color;
    blend.alpha = draw->separate_alpha ? entry->alpha : entry->color;
    blend.write_mask = job->api == BC_D3D12 ? entry->write_mask : draw->entries[slot].write_mask;
    memcpy(blend.constant, draw->constant, sizeof blend.constant);
    blend.logic_op = draw->logic_ops[entry_index];
    return blend;
}

/* Returns the sources of shader output 0, whose alpha sets the coverage. Not NULL in a valid alpha-to-coverage draw. */
static inline const float *bc_find_first_output(const bc_job *job, const bc_draw *draw) {
    const float *unbound_output = NULL;
    uint32_t target;
    for (target = 0; target < job->target_count; target++) {
        const bc_binding binding = draw->bindings[target];
        if (binding.slot != 0) continue;
        if (binding.is_bound) return binding.output_components ? draw->sources[target] : NULL;
        if (binding.output_components && !unbound_output) unbound_output = draw->sources[target];
    }
    return unbound_output;
}

/* Returns the pixel index in a draw's sources, coverage and discards for the surface's pixel at `x`, `y`. */
static inline size_t bc_get_source_index(const bc_job *job, uint32_t x, uint32_t y) {
    return (size_t)(y % job->height) * job->width + x % job->width;
}

/* Returns the address of one sample of the pixel at `x`, `y` in the target at index `target`. */
static inline uint8_t *bc_get_sample(const bc_job *job, uint32_t target, uint32_t x, uint32_t y, uint32_t sample) {
    const size_t index = ((size_t)sample * job->surface_height + y) * job->surface_width + x;
    return job->targets[target].bytes + index * job->targets[target].pixel_size;
}

/* ---- The protocol. Only bc_serve_io and bc_serve, at the end, are public. ---- */

enum { BC_VERSION_ = 1, BC_MAX_MESSAGE_ = 257 << 20, BC_MAX_TEXT_ = 4096, BC_MAX_SIDE_ = 2048 };
enum { BC_MAX_SURFACE_SIDE_ = 4096, BC_MAX_SURFACE_BYTES_ = 256 << 20, BC_MAX_SAMPLE_COUNT_ = 8 };

/* The flags and the feature bits of the HELO message. */
enum {
    BC_FLUSHES_EACH_ANSWER_ = 1, BC_SOURCES_8BIT_ = 2, BC_GAMMA_SPACE_SRGB_ = 4, BC_REFUSES_INVALID_ = 8,
    BC_HAS_FEATURES_ = 16
};
enum {
    BC_EQUATIONS_ = 1, BC_NO_WRITE_MASKS_ = 2, BC_UNBLENDABLE_FORMATS_ = 4, BC_JOB_FEATURES_ = 32,
    BC_MULTISAMPLE_FORMATS_ = 64
};

/* The flag in the API field of an extended job, and the flags of its draws. */
enum { BC_EXTENDED_JOB_ = 256 };
enum {
    BC_ALPHA_TO_COVERAGE_ = 1, BC_INHERITS_CONSTANT_ = 2, BC_HAS_SCISSOR_ = 4, BC_HAS_SHADER_COVERAGE_ = 8,
    BC_HAS_DISCARDS_ = 16
};

/* The unread part of a message. */
typedef struct { uint8_t *next, *end; } bc_cursor_;

/* Consumes `size` bytes and returns their address, or NULL if fewer remain. */
static inline uint8_t *bc_take_bytes_(bc_cursor_ *cursor, size_t size) {
    if (size > (size_t)(cursor->end - cursor->next)) return NULL;
    cursor->next += size;
    return cursor->next - size;
}

static inline int bc_copy_bytes_(bc_cursor_ *cursor, void *to, size_t size) {
    const uint8_t *from = bc_take_bytes_(cursor, size);
    if (from) memcpy(to, from, size);
    return from != NULL;
}

static inline size_t bc_read_all_(const bc_io *io, void *bytes, size_t size) {
    size_t total = 0, count = 1;
    while (total < size && count)
        total += count = io->read_some(io->context, (uint8_t *)bytes + total, size - total);
    return total;
}

static inline int bc_write_all_(const bc_io *io, const void *bytes, size_t size) {
    size_t total = 0, count = 1;
    while (total < size && count)
        total += count = io->write_some(io->context, (const uint8_t *)bytes + total, size - total);
    return total == size;
}

static inline int bc_write_word_(const bc_io *io, uint32_t word) { return bc_write_all_(io, &word, 4); }

static inline uint32_t bc_measure_text_(const char *text) {
    size_t size = strlen(text);
    return size < (size_t)BC_MAX_TEXT_ ? (uint32_t)size : (uint32_t)BC_MAX_TEXT_;
}

static inline int bc_write_text_(const bc_io *io, const char *text) {
    return bc_write_word_(io, bc_measure_text_(text)) && bc_write_all_(io, text, bc_measure_text_(text));
}

/* Returns the length of the zero-terminated list `formats`, which may be NULL. */
static inline uint32_t bc_count_formats_(const uint32_t *formats) {
    uint32_t count = 0;
    while (formats && formats[count]) count++;
    return count;
}

static inline int bc_write_formats_(const bc_io *io, const uint32_t *formats) {
    const uint32_t count = bc_count_formats_(formats);
    return bc_write_word_(io, count) && bc_write_all_(io, formats, 4 * (size_t)count);
}

static inline uint32_t bc_count_multisample_formats_(const bc_runner *runner) {
    uint32_t count = 0;
    while (runner->multisample_formats && runner->multisample_formats[count].format) count++;
    return count;
}

static inline uint32_t bc_compute_feature_bits_(const bc_runner *runner) {
    uint32_t features = 0;
    if (runner->equations) features |= BC_EQUATIONS_;
    if (runner->no_write_masks) features |= BC_NO_WRITE_MASKS_;
    if (bc_count_formats_(runner->unblendable_formats)) features |= BC_UNBLENDABLE_FORMATS_;
    if (runner->features) features |= BC_JOB_FEATURES_;
    if (bc_count_multisample_formats_(runner)) features |= BC_MULTISAMPLE_FORMATS_;
    return features;
}

static inline uint32_t bc_compute_hello_flags_(const bc_runner *runner) {
    uint32_t flags = BC_FLUSHES_EACH_ANSWER_;
    if (runner->sources_8bit) flags |= BC_SOURCES_8BIT_;
    if (runner->gamma_space_srgb) flags |= BC_GAMMA_SPACE_SRGB_;
    if (runner->refuses_invalid) flags |= BC_REFUSES_INVALID_;
    if (bc_compute_feature_bits_(runner)) flags |= BC_HAS_FEATURES_;
    return flags;
}

static inline int bc_write_features_(const bc_runner *runner, const bc_io *io) {
    const uint32_t features = bc_compute_feature_bits_(runner);
    const uint32_t multisample_count = bc_count_multisample_formats_(runner);
    int ok = !features || bc_write_word_(io, features);
    if (features & BC_EQUATIONS_)
        ok = ok && bc_write_word_(io, runner->equation_count) &&
             bc_write_all_(io, runner->equations, runner->equation_count * sizeof *runner->equations);
    if (features & BC_UNBLENDABLE_FORMATS_) ok = ok && bc_write_formats_(io, runner->unblendable_formats);
    if (features & BC_JOB_FEATURES_) ok = ok && bc_write_word_(io, runner->features);
    if (features & BC_MULTISAMPLE_FORMATS_)
        ok = ok && bc_write_word_(io, multisample_count) &&
             bc_write_all_(io, runner->multisample_formats, multisample_count * sizeof *runner->multisample_formats);
    return ok;
}

static inline int bc_write_hello_body_(const bc_runner *runner, const bc_io *io) {
    const uint32_t words[] = {runner->profile, bc_compute_hello_flags_(runner), runner->apis, runner->src_factors,
                              runner->dest_factors, runner->ops, runner->max_targets, runner->max_draws};
    return bc_write_all_(io, words, sizeof words) && bc_write_formats_(io, runner->formats) &&
           bc_write_text_(io, runner->device) && bc_write_text_(io, runner->driver) && bc_write_features_(runner, io);
}

/* A `write_some` function that discards its bytes and adds `size` to the uint32_t at `total`. */
static inline size_t bc_count_bytes_(void *total, const void *bytes, size_t size) {
    (void)bytes;
    *(uint32_t *)total += (uint32_t)size;
    return size;
}

static inline int bc_write_hello_(const bc_runner *runner, const bc_io *io) {
    uint32_t body_size = 0;
    const bc_io counter = {NULL, bc_count_bytes_, &body_size};
    bc_write_hello_body_(runner, &counter);
    return bc_write_all_(io, "blendcheck<\n", 12) && bc_write_word_(io, BC_VERSION_) && bc_write_all_(io, "HELO", 4) &&
           bc_write_word_(io, body_size) && bc_write_hello_body_(runner, io);
}

static inline int bc_is_extended_(const bc_job *job) { return job->features || job->sample_count > 1; }

static inline void bc_set_draw_defaults_(const bc_job *job, bc_draw *draw) {
    uint32_t target;
    memset(draw, 0, sizeof *draw);
    draw->sample_mask = UINT32_MAX;
    draw->scissor.width = job->surface_width;
    draw->scissor.height = job->surface_height;
    for (target = 0; target < BC_MAX_TARGETS; target++) {
        const bc_binding binding = {1, target, 4, 0};
        draw->bindings[target] = binding;
    }
}

/* If `is_present`, consumes a word per pixel and points `*words` at them. Returns 0 if too few bytes remain. */
static inline int bc_take_pixel_words_(bc_cursor_ *cursor, const bc_job *job, int is_present, const uint32_t **words) {
    if (is_present) *words = (const uint32_t *)(void *)bc_take_bytes_(cursor, (size_t)job->width * job->height * 4);
    return !is_present || *words;
}

/* Checks every field that a runner may use as an index. */
static inline int bc_is_draw_in_range_(const bc_job *job, const bc_draw *draw) {
    uint32_t index;
    for (index = 0; index < BC_MAX_TARGETS; index++)
        if (draw->bindings[index].slot >= BC_MAX_TARGETS || draw->bindings[index].output_components > 4 ||
            draw->logic_ops[index].op > BC_LOGIC_OP_OR_INVERTED)
            return 0;
    return draw->kind <= BC_KIND_CLEAR && (uint64_t)draw->scissor.x + draw->scissor.width <= job->surface_width &&
           (uint64_t)draw->scissor.y + draw->scissor.height <= job->surface_height;
}

static inline int bc_parse_extended_draw_(bc_cursor_ *cursor, const bc_job *job, bc_draw *draw) {
    bc_rectangle scissor;
    uint32_t flags;
    if (!bc_copy_bytes_(cursor, &flags, 4) || !bc_copy_bytes_(cursor, &draw->kind, 4) ||
        !bc_copy_bytes_(cursor, &draw->sample_mask, 4) || !bc_copy_bytes_(cursor, &scissor, sizeof scissor) ||
        !bc_copy_bytes_(cursor, draw->logic_ops, sizeof draw->logic_ops) ||
        !bc_copy_bytes_(cursor, draw->bindings, sizeof draw->bindings))
        return 0;
    draw->alpha_to_coverage = (flags & BC_ALPHA_TO_COVERAGE_) != 0;
    draw->inherits_constant = (flags & BC_INHERITS_CONSTANT_) != 0;
    draw->has_scissor = (flags & BC_HAS_SCISSOR_) != 0;
    if (draw->has_scissor) draw->scissor = scissor;
    return bc_take_pixel_words_(cursor, job, (flags & BC_HAS_SHADER_COVERAGE_) != 0, &draw->shader_coverage) &&
           bc_take_pixel_words_(cursor, job, (flags & BC_HAS_DISCARDS_) != 0, &draw->discards) &&
           bc_is_draw_in_range_(job, draw);
}

static inline int bc_parse_draw_(bc_cursor_ *cursor, const bc_job *job, uint32_t index, bc_draw *draw) {
    const size_t source_size = (size_t)job->width * job->height * 4 * sizeof(float);
    uint32_t flags, target;
    bc_set_draw_defaults_(job, draw);
    if (!bc_copy_bytes_(cursor, &flags, 4) || !bc_copy_bytes_(cursor, draw->constant, sizeof draw->constant) ||
        !bc_copy_bytes_(cursor, draw->entries, sizeof draw->entries))
        return 0;
    draw->index = index;
    draw->separate_alpha = flags & 1;
    draw->srgb_write = flags >> 1 & 1;
    draw->independent_blend = flags >> 2 & 1;
    for (target = 0; target < job->target_count; target++) {
        draw->sources[target] = (const float *)(void *)bc_take_bytes_(cursor, source_size);
        if (!draw->sources[target]) return 0;
    }
    if (flags & 8) draw->source1 = (const float *)(void *)bc_take_bytes_(cursor, source_size);
    if ((flags & 8) && !draw->source1) return 0;
    return !bc_is_extended_(job) || bc_parse_extended_draw_(cursor, job, draw);
}

/* Returns the size in bytes of `image_count` surface images of the target at index `target`. */
static inline uint64_t bc_measure_images_(const bc_job *job, uint32_t target, uint32_t image_count) {
    return (uint64_t)job->surface_width * job->surface_height * job->targets[target].pixel_size * image_count;
}

static inline uint64_t bc_measure_surfaces_(const bc_job *job) {
    uint64_t size = 0;
    uint32_t target;
    for (target = 0; target < job->target_count; target++) size += bc_measure_images_(job, target, job->sample_count);
    return size;
}

/* Parses the features, sample count and surface size of an extended job, or sets their defaults. */
static inline int bc_parse_surface_(bc_cursor_ *cursor, bc_job *job) {
    const int has_fields = (job->api & BC_EXTENDED_JOB_) != 0;
    uint32_t fields[4] = {0, 1, 0, 0};
    if (has_fields && !bc_copy_bytes_(cursor, fields, sizeof fields)) return 0;
    job->api &= ~(uint32_t)BC_EXTENDED_JOB_;
    job->features = fields[0];
    job->sample_count = fields[1];
    job->surface_width = job->features & BC_FEATURE_TILED ? fields[2] : job->width;
    job->surface_height = job->features & BC_FEATURE_TILED ? fields[3] : job->height;
    job->is_resolved = job->sample_count > 1 && job->api != BC_D3D12;
    return has_fields == bc_is_extended_(job) && job->sample_count - 1 < BC_MAX_SAMPLE_COUNT_ &&
           job->surface_width - 1 < BC_MAX_SURFACE_SIDE_ && job->surface_height - 1 < BC_MAX_SURFACE_SIDE_ &&
           bc_measure_surfaces_(job) <= BC_MAX_SURFACE_BYTES_;
}

/* Parses and validates a job, and leaves `cursor` at its first draw. Returns 0 if it is malformed. */
static inline int bc_parse_job_(bc_cursor_ *cursor, bc_job *job) {
    bc_cursor_ lookahead;
    bc_draw draw;
    uint32_t index;
    memset(job, 0, sizeof *job);
    if (!bc_copy_bytes_(cursor, job, 20) || job->width - 1 >= BC_MAX_SIDE_ || job->height - 1 >= BC_MAX_SIDE_ ||
        job->target_count - 1 >= BC_MAX_TARGETS || job->draw_count - 1 >= BC_MAX_DRAWS)
        return 0;
    for (index = 0; index < job->target_count; index++)
        if (!bc_copy_bytes_(cursor, &job->targets[index], 12) || job->targets[index].pixel_size > 16) return 0;
    if (!bc_parse_surface_(cursor, job)) return 0;
    lookahead = *cursor;
    for (index = 0; index < job->draw_count; index++)
        if (!bc_parse_draw_(&lookahead, job, index, &draw)) return 0;
    for (index = 0; index < job->target_count; index++) {
        bc_target *target = &job->targets[index];
        const size_t sample_count = (size_t)job->width * job->height * job->sample_count;
        target->bytes = bc_take_bytes_(&lookahead, sample_count * target->pixel_size);
        if (!target->bytes) return 0;
    }
    return lookahead.next == lookahead.end;
}

static inline int bc_has_bit_(uint32_t set, uint32_t number) { return number < 32 && (set >> number & 1); }

static inline int bc_supports_equation_(const bc_runner *runner, bc_equation equation) {
    return bc_has_bit_(runner->src_factors, equation.src) && bc_has_bit_(runner->dest_factors, equation.dest) &&
           bc_has_bit_(runner->ops, equation.op);
}

static inline int bc_contains_format_(const uint32_t *formats, uint32_t format) {
    while (formats && *formats && *formats != format) formats++;
    return formats && *formats;
}

static inline int bc_supports_equation_pair_(const bc_runner *runner, bc_equation color, bc_equation alpha) {
    const bc_equation_pair pair = {color, alpha};
    uint32_t index;
    if (!runner->equations) return bc_supports_equation_(runner, color) && bc_supports_equation_(runner, alpha);
    for (index = 0; index < runner->equation_count; index++)
        if (!memcmp(&runner->equations[index], &pair, sizeof pair)) return 1;
    return 0;
}

static inline int bc_supports_sample_count_(const bc_runner *runner, uint32_t format, uint32_t sample_count) {
    const bc_multisample_format *listed;
    for (listed = runner->multisample_formats; listed && listed->format; listed++)
        if (listed->format == format && listed->sample_count == sample_count) return 1;
    return sample_count == 1;
}

static inline int bc_supports_target_(const bc_runner *runner, const bc_job *job, const bc_draw *draw,
                                      uint32_t target) {
    bc_blend blend = bc_target_blend(job, draw, target);
    if (draw->bindings[target].is_srgb_cast && !bc_contains_format_(runner->formats, job->targets[target].format))
        return 0;
    /* Direct3D 9's formats are all linear. */
    if (blend.srgb_write) blend.format = bc_cast_srgb(blend.format);
    if (!bc_supports_sample_count_(runner, blend.format, job->sample_count)) return 0;
    if (!bc_contains_format_(runner->formats, blend.format)) return 0;
    if (runner->no_write_masks && blend.write_mask != 15) return 0;
    if (!blend.enable) return 1;
    return !bc_contains_format_(runner->unblendable_formats, blend.format) &&
           bc_supports_equation_pair_(runner, blend.color, blend.alpha);
}

/* An exported file may hold jobs outside the runner's declaration. Those are not passed to its callback. */
static inline int bc_supports_job_(const bc_runner *runner, const bc_job *job, bc_cursor_ draws) {
    bc_draw draw;
    uint32_t index, target;
    for (index = 0; index < job->draw_count && bc_parse_draw_(&draws, job, index, &draw); index++)
        for (target = 0; target < job->target_count; target++)
            if (!bc_supports_target_(runner, job, &draw, target)) return 0;
    return bc_has_bit_(runner->apis, job->api) && job->target_count <= runner->max_targets &&
           job->draw_count <= runner->max_draws && !(job->features & ~runner->features);
}

static inline void bc_blend_pixels_(const bc_runner *runner, const bc_job *job, const bc_draw *draw) {
    static const float no_source1[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    const size_t pixel_count = (size_t)job->width * job->height;
    uint32_t index;
    size_t pixel;
    for (index = 0; index < job->target_count; index++) {
        const bc_blend blend = bc_target_blend(job, draw, index);
        const bc_target target = job->targets[index];
        const float *source = draw->sources[index], *source1 = draw->source1;
        for (pixel = 0; pixel < pixel_count; pixel++)
            runner->pixel(&blend, source + 4 * pixel, source1 ? source1 + 4 * pixel : no_source1,
                          target.bytes + pixel * target.pixel_size);
    }
}

static inline bc_status bc_run_job_(const bc_runner *runner, const bc_job *job, bc_cursor_ draws, const char **reason) {
    bc_status status = BC_DONE;
    bc_draw draw;
    uint32_t index;
    for (index = 0; status == BC_DONE && index < job->draw_count; index++) {
        bc_parse_draw_(&draws, job, index, &draw);
        if (runner->draw) status = runner->draw(job, &draw, reason);
        else bc_blend_pixels_(runner, job, &draw);
    }
    return status;
}

/* Repeats each target's tile over its surface. Returns the allocation that the targets then point into, or NULL. */
static inline uint8_t *bc_expand_tiles_(bc_job *job) {
    uint8_t *const allocation = (uint8_t *)malloc(20 + (size_t)bc_measure_surfaces_(job) + 8);
    uint8_t *next;
    uint32_t target, sample, y;
    size_t offset;
    if (!allocation) return NULL;
    next = allocation + 20;
    for (target = 0; target < job->target_count; target++) {
        const bc_target tile = job->targets[target];
        const size_t tile_row_size = (size_t)job->width * tile.pixel_size;
        const size_t row_size = (size_t)job->surface_width * tile.pixel_size;
        job->targets[target].bytes = next;
        for (sample = 0; sample < job->sample_count; sample++)
            for (y = 0; y < job->surface_height; y++, next += row_size) {
                const uint8_t *tile_row = tile.bytes + ((size_t)sample * job->height + y % job->height) * tile_row_size;
                for (offset = 0; offset + tile_row_size < row_size; offset += tile_row_size)
                    memcpy(next + offset, tile_row, tile_row_size);
                memcpy(next + offset, tile_row, row_size - offset);
            }
    }
    return allocation;
}

/* The targets are contiguous, with 20 spare bytes before them and 8 after, so the answer's header and job ID are
 * written around them in place, and the answer is sent with one write. */
static inline int bc_write_pixels_(const bc_io *io, const bc_job *job, uint64_t job_id) {
    uint8_t *const pixels = job->targets[0].bytes;
    uint32_t words[] = {0, BC_DONE, 0, 0}, target;
    size_t size = 0;
    for (target = 0; target < job->target_count; target++) {
        const size_t target_size = (size_t)bc_measure_images_(job, target, job->is_resolved ? 1 : job->sample_count);
        if (job->is_resolved) memmove(pixels + size, job->targets[target].bytes, target_size);
        size += target_size;
    }
    words[0] = 12 + (uint32_t)size + 8;
    memcpy(pixels - 20, "ANSW", 4);
    memcpy(pixels - 16, words, 16);
    memcpy(pixels + size, &job_id, 8);
    return bc_write_all_(io, pixels - 20, 20 + size + 8);
}

static inline int bc_write_reason_(const bc_io *io, bc_status status, const char *reason, uint64_t job_id) {
    const uint32_t words[] = {8 + bc_measure_text_(reason) + 8, (uint32_t)status};
    return bc_write_all_(io, "ANSW", 4) && bc_write_all_(io, words, 8) && bc_write_text_(io, reason) &&
           bc_write_all_(io, &job_id, 8);
}

/* `body` has 8 spare bytes after its end. Returns an error message, or NULL on success. */
static inline const char *bc_answer_job_(const bc_runner *runner, const bc_io *io, bc_cursor_ body) {
    const char *reason = "the job is outside the runner's declaration";
    bc_status status = BC_UNSUPPORTED;
    uint8_t *surfaces = NULL;
    uint64_t job_id;
    bc_job job;
    int written;
    if (!bc_copy_bytes_(&body, &job_id, 8) || !bc_parse_job_(&body, &job)) return "a job is malformed";
    if (bc_supports_job_(runner, &job, body)) {
        if ((job.features & BC_FEATURE_TILED) && (surfaces = bc_expand_tiles_(&job)) == NULL) return "out of memory";
        reason = NULL;
        status = bc_run_job_(runner, &job, body, &reason);
    }
    written = status == BC_DONE ? bc_write_pixels_(io, &job, job_id)
                                : bc_write_reason_(io, status, reason ? reason : "no reason given", job_id);
    free(surfaces);
    return written ? NULL : "cannot write an answer";
}

static inline const char *bc_answer_requests_(const bc_runner *runner, const bc_io *io, uint8_t **buffer) {
    const char *error = NULL;
    uint32_t header[4];
    size_t capacity = 0, read_count;
    if (!runner->pixel == !runner->draw) return "set exactly one of runner.pixel and runner.draw";
    if (runner->pixel && ((runner->features & ~(uint32_t)BC_FEATURE_LOGIC_OP) || bc_count_multisample_formats_(runner)))
        return "runner.multisample_formats and features other than BC_FEATURE_LOGIC_OP require runner.draw";
    if (runner->equation_count && !runner->equations)
        return "runner.equation_count is set, but runner.equations is NULL";
    if (!bc_write_hello_(runner, io)) return "cannot write the HELO message";
    if (bc_read_all_(io, header, 16) != 16 || memcmp(header, "blendcheck>\n", 12))
        return "expected the signature blendcheck> at the start of the input";
    if (header[3] != BC_VERSION_) return "expected protocol version 1";
    while (!error && (read_count = bc_read_all_(io, header, 8)) != 0) {
        const size_t size = header[1];
        bc_cursor_ body;
        if (read_count != 8) return "the input ends in the middle of a message";
        if (size > BC_MAX_MESSAGE_) return "a message exceeds the limit of 257 MiB";
        if (size + 8 > capacity) {
            free(*buffer);
            *buffer = (uint8_t *)malloc(capacity = size + 8);
            if (!*buffer) return "out of memory";
        }
        if (bc_read_all_(io, *buffer, size) != size) return "the input ends in the middle of a message";
        body.next = *buffer;
        body.end = *buffer + size;
        if (!memcmp(header, "JOB ", 4)) error = bc_answer_job_(runner, io, body);
    }
    return error;
}

/* Answers the jobs from `io` until end of input, and returns an exit status. For systems without standard streams. */
static inline int bc_serve_io(const bc_runner *runner, const bc_io *io) {
    uint8_t *buffer = NULL;
    const char *error = bc_answer_requests_(runner, io, &buffer);
    free(buffer);
    if (error) fprintf(stderr, "blendcheck.h: %s\n", error);
    return error ? 2 : 0;
}

/* Define BC_NO_STANDARD_STREAMS on a machine without file descriptors. */
#ifndef BC_NO_STANDARD_STREAMS
#include <errno.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#define BC_POSIX_(function) _##function
#else
#include <unistd.h>
#define BC_POSIX_(function) function
#endif

static inline size_t bc_read_input_(void *context, void *bytes, size_t size) {
    long count;
    (void)context;
    do count = (long)BC_POSIX_(read)(0, bytes, (unsigned)size);
    while (count < 0 && errno == EINTR);
    return count < 0 ? 0 : (size_t)count;
}

static inline size_t bc_write_output_(void *descriptor, const void *bytes, size_t size) {
    long count;
    do count = (long)BC_POSIX_(write)(*(int *)descriptor, bytes, (unsigned)size);
    while (count < 0 && errno == EINTR);
    return count < 0 ? 0 : (size_t)count;
}

/* Answers the jobs on standard input, and returns an exit status. printf is redirected to standard error. */
static inline int bc_serve(const bc_runner *runner) {
    int answers = BC_POSIX_(dup)(1);
    const bc_io io = {bc_read_input_, bc_write_output_, &answers};
    if (answers < 0 || BC_POSIX_(dup2)(2, 1) < 0) {
        perror("blendcheck.h: cannot redirect standard output");
        return 2;
    }
    /* Unbuffered, so that output from before a crash reaches the report. */
    fflush(stdout);
    setvbuf(stdout, NULL, _IONBF, 0);
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(answers, _O_BINARY);
#endif
    return bc_serve_io(runner, &io);
}
#endif

#endif
