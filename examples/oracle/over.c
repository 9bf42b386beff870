#include "over.h"

void blend_over(const uint8_t *source, uint8_t *target, size_t width, size_t height, size_t pitch) {
    for (size_t y = 0; y < height; y++) {
        for (size_t offset = y * pitch; offset < y * pitch + 4 * width; offset += 4) {
            const unsigned alpha = source[offset + 3];
            for (size_t index = offset; index < offset + 4; index++)
                target[index] = (uint8_t)((source[index] * alpha + target[index] * (255 - alpha) + 127) / 255);
        }
    }
}
