/* The blender under test. */
#ifndef OVER_H
#define OVER_H

#include <stddef.h>
#include <stdint.h>

/* Blends RGBA8 `source` over `target` with SRC_ALPHA, INV_SRC_ALPHA and ADD. Both have rows `pitch` bytes apart. */
void blend_over(const uint8_t *source, uint8_t *target, size_t width, size_t height, size_t pitch);

#endif
