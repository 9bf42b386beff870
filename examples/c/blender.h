#ifndef BLENDER_H
#define BLENDER_H

#include "blendcheck.h"

/* Blends one source pixel into an R8G8B8A8_UNORM or B5G6R5_UNORM pixel. */
void blend_pixel(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst);

/* Returns the blender's capabilities and callback. blendcheck counts every other state as unsupported. */
bc_runner describe_blender(void);

#endif
