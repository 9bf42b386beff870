/* blendcheck_oracle.h: the oracle as a library. Link libblendcheck_oracle, static or shared. C99 or C++11.
 *
 * States are the bc_blend and the BC_ names of blendcheck.h. Every function is thread-safe, runs on the calling thread,
 * and keeps no pointer. One that fails leaves its outputs unchanged. See docs/your-own-data.md.
 *
 * Generated from capi/ by cbindgen: do not edit.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */

#ifndef BLENDCHECK_ORACLE_H
#define BLENDCHECK_ORACLE_H

#include <stddef.h>
#include <stdint.h>
#include "blendcheck.h"

/* Fails to compile beside a blendcheck.h whose bc_blend has another size than the library's. */
typedef char bc_check_blend_size_[sizeof(bc_blend) == 68 ? 1 : -1];

/*
 The size of an error message, with its terminator.
 */
#define BC_MAX_MESSAGE_SIZE 256

/*
 The capacity of a channel's list of ranges.
 */
#define BC_MAX_CODE_RANGES 16

/*
 The result of a call.
 */
typedef enum {
    /*
     The call succeeded.
     */
    BC_OK = 0,
    /*
     An argument, or the thread's floating-point mode, is invalid.
     */
    BC_INVALID_ARGUMENT = 1,
    /*
     The library has a bug.
     */
    BC_INTERNAL_ERROR = 2,
} bc_result;

/*
 Rows of pixels from the top, at any alignment.
 */
typedef struct {
    /*
     The first pixel.
     */
    const void *bytes;
    /*
     The number of bytes in the buffer, which may end with the last pixel.
     */
    size_t size;
    /*
     The number of bytes from the start of one row to the start of the next.
     */
    size_t pitch;
} bc_pixels;

/*
 The shader's outputs for every pixel of a surface.
 */
typedef struct {
    /*
     The surface's width in pixels, at least 1.
     */
    uint32_t width;
    /*
     The surface's height in pixels, at least 1.
     */
    uint32_t height;
    /*
     The first output.
     */
    bc_pixels source;
    /*
     The second output. It is read only if the state has a SRC1 factor.
     */
    bc_pixels source1;
    /*
     0: each pixel is four floats, or four 32-bit integers for an integer target. Otherwise the pixels have the
     target's format, and are read as it is: through its sRGB curve, and with alpha 1 if it stores none.
     */
    uint32_t has_target_format;
} bc_shader_outputs;

/*
 Why a call failed. Every function takes a pointer to one, which may be NULL.
 */
typedef struct {
    /*
     UTF-8 with a terminator. It is empty after a call that succeeded.
     */
    char message[BC_MAX_MESSAGE_SIZE];
} bc_error;

/*
 The number of channels with each verdict. A surface passes if `wrong` is 0 and `exact + permitted` is not.
 */
typedef struct {
    /*
     The reference result.
     */
    uint64_t exact;
    /*
     Another result that the profile allows.
     */
    uint64_t permitted;
    /*
     A result that the profile forbids.
     */
    uint64_t wrong;
    /*
     The profile does not define the result.
     */
    uint64_t unjudged;
} bc_counts;

/*
 One wrong channel.
 */
typedef struct {
    /*
     The pixel's column.
     */
    uint32_t x;
    /*
     The pixel's row.
     */
    uint32_t y;
    /*
     0 to 3 for R, G, B and A.
     */
    uint32_t channel;
    /*
     The reference result's code.
     */
    uint32_t expected;
    /*
     The blender's code.
     */
    uint32_t actual;
    /*
     Codes or ULPs outside the permitted set; UINT32_MAX between NaN and a number.
     */
    uint32_t distance;
} bc_wrong_channel;

/*
 The codes from `first` to `last` in order of value. For negative values, `first` can be the greater integer.
 */
typedef struct {
    /*
     The code of the least value.
     */
    uint32_t first;
    /*
     The code of the greatest value.
     */
    uint32_t last;
} bc_code_range;

/*
 The permitted results of one channel.
 */
typedef struct {
    /*
     0 if the format lacks the channel. All other fields are then 0.
     */
    uint32_t is_stored;
    /*
     0 if the profile does not define the result, so that any code is allowed.
     */
    uint32_t is_judged;
    /*
     The reference result's code.
     */
    uint32_t expected;
    /*
     Whether any NaN is permitted.
     */
    uint32_t allows_nan;
    /*
     The number of valid `ranges`.
     */
    uint32_t range_count;
    /*
     The permitted codes other than NaN, from the least value.
     */
    bc_code_range ranges[BC_MAX_CODE_RANGES];
} bc_channel_set;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/*
 Returns the default state of `api` on `format`: blending off, ONE, ZERO and ADD, all channels, and a constant of ones.
 */
bc_blend bc_new_blend(uint32_t api, uint32_t format);

/*
 Blends `sources` into `target`, giving Direct3D's reference result. `target` has `target_size` bytes, and rows that
 start `target_pitch` bytes apart. Masked channels, padding bits and the bytes between rows keep their values.

 # Safety
 Each pointer is NULL or valid for its stated size, and no other thread uses `target` during the call.
 */
bc_result bc_blend_surface(const bc_blend *blend,
                           const bc_shader_outputs *sources,
                           void *target,
                           size_t target_size,
                           size_t target_pitch,
                           bc_error *error);

/*
 Judges every channel of `actual`, a blender's result for `sources` on `destination`, by `profile`, a BC_PROFILE_ value.

 Wrong channels are not an error: they are counted in `counts`. The first `wrong_capacity` of them, by row and then
 column, are stored in `wrong`, which may be NULL if that is 0.

 # Safety
 Each pointer is NULL or valid for its stated size.
 */
bc_result bc_judge_surface(const bc_blend *blend,
                           uint32_t profile,
                           const bc_shader_outputs *sources,
                           bc_pixels destination,
                           bc_pixels actual,
                           bc_counts *counts,
                           bc_wrong_channel *wrong,
                           size_t wrong_capacity,
                           bc_error *error);

/*
 Stores in `sets`, an array of four, the codes that `profile` permits in R, G, B and A of one pixel.

 `source` and `source1` have four floats each, and `source1` may be NULL unless a factor reads it. `destination` is one
 pixel of the state's format.

 # Safety
 Each pointer is NULL or valid for its stated size.
 */
bc_result bc_get_permitted_sets(const bc_blend *blend,
                                uint32_t profile,
                                const float *source,
                                const float *source1,
                                const void *destination,
                                bc_channel_set *sets,
                                bc_error *error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* BLENDCHECK_ORACLE_H */
