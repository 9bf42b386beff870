/* Tests the blender in over.c against the oracle. */
#include <fenv.h>

#include "blendcheck_oracle.h"
#include "over.h"

enum { WIDTH = 256, HEIGHT = 128, PITCH = 4 * WIDTH + 12, SIZE = (HEIGHT - 1) * PITCH + 4 * WIDTH };

static uint8_t source[SIZE], destination[SIZE], actual[SIZE];
static bc_error error;

#define CHECK(condition)                                                                      \
    do {                                                                                      \
        if (!(condition)) {                                                                   \
            fprintf(stderr, "line %d: failed: %s %s\n", __LINE__, #condition, error.message); \
            exit(EXIT_FAILURE);                                                               \
        }                                                                                     \
    } while (0)

static bc_pixels describe_pixels(const uint8_t *bytes) { return (bc_pixels){bytes, SIZE, PITCH}; }

static bc_blend create_over_state(void) {
    bc_blend blend = bc_new_blend(BC_D3D12, BC_R8G8B8A8_UNORM);
    blend.enable = 1;
    blend.color = blend.alpha = (bc_equation){BC_SRC_ALPHA, BC_INV_SRC_ALPHA, BC_ADD};
    return blend;
}

static bc_shader_outputs describe_sources(void) {
    return (bc_shader_outputs){.width = WIDTH, .height = HEIGHT, .source = describe_pixels(source), .has_target_format = 1};
}

/* Judges `actual` by `profile`, and stores its first wrong channel in `first_wrong`. */
static bc_counts judge_actual(uint32_t profile, bc_wrong_channel *first_wrong) {
    const bc_blend blend = create_over_state();
    const bc_shader_outputs sources = describe_sources();
    bc_counts counts;
    CHECK(bc_judge_surface(&blend, profile, &sources, describe_pixels(destination), describe_pixels(actual), &counts,
                           first_wrong, 1, &error) == BC_OK);
    return counts;
}

static void test_blender_conforms(void) {
    bc_wrong_channel wrong;
    memcpy(actual, destination, SIZE);
    blend_over(source, actual, WIDTH, HEIGHT, PITCH);
    const bc_counts counts = judge_actual(BC_PROFILE_D3D12, &wrong);
    if (counts.wrong)
        fprintf(stderr, "(%u, %u), channel %u: expected %u, found %u\n", (unsigned)wrong.x, (unsigned)wrong.y,
                (unsigned)wrong.channel, (unsigned)wrong.expected, (unsigned)wrong.actual);
    CHECK(counts.exact + counts.permitted == 4 * WIDTH * HEIGHT);
}

static void test_finds_corrupted_channel(void) {
    const bc_blend blend = create_over_state();
    const bc_shader_outputs sources = describe_sources();
    bc_wrong_channel wrong;
    memcpy(actual, destination, SIZE);
    CHECK(bc_blend_surface(&blend, &sources, actual, SIZE, PITCH, &error) == BC_OK);
    actual[100 * PITCH + 4 * 200 + 2] ^= 0x40;
    CHECK(judge_actual(BC_PROFILE_EXACT, &wrong).wrong == 1);
    CHECK(wrong.x == 200 && wrong.y == 100 && wrong.channel == 2 && (wrong.expected ^ wrong.actual) == 0x40);
}

static void test_gets_permitted_sets(void) {
    const bc_blend blend = create_over_state();
    const float color[4] = {0.8f, 0.6f, 0.2f, 0.4f};
    const uint8_t pixel[4] = {51, 102, 255, 204};
    bc_channel_set sets[4];
    CHECK(bc_get_permitted_sets(&blend, BC_PROFILE_D3D12, color, NULL, pixel, sets, &error) == BC_OK);
    CHECK(sets[0].expected == 112 && sets[1].expected == 122 && sets[2].expected == 173 && sets[3].expected == 163);
    CHECK(sets[0].is_judged && sets[0].range_count == 1);
    CHECK(sets[0].ranges[0].first <= 112 && 112 <= sets[0].ranges[0].last);
}

static void test_reports_errors(void) {
    const bc_blend blend = create_over_state();
    const bc_shader_outputs sources = describe_sources();
    CHECK(bc_blend_surface(&blend, &sources, actual, SIZE - 1, PITCH, &error) == BC_INVALID_ARGUMENT);
    CHECK(strstr(error.message, "target length"));
    CHECK(bc_blend_surface(NULL, &sources, actual, SIZE, PITCH, NULL) == BC_INVALID_ARGUMENT);

    fesetround(FE_TOWARDZERO);
    const bc_result result = bc_blend_surface(&blend, &sources, actual, SIZE, PITCH, &error);
    fesetround(FE_TONEAREST);
    CHECK(result == BC_INVALID_ARGUMENT && strstr(error.message, "directed rounding"));
}

int main(void) {
    for (size_t index = 0; index < SIZE; index++) {
        source[index] = (uint8_t)rand();
        destination[index] = (uint8_t)rand();
    }
    test_blender_conforms();
    test_finds_corrupted_channel();
    test_gets_permitted_sets();
    test_reports_errors();
    return EXIT_SUCCESS;
}
