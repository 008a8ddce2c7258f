/* Selecting the largest elements, and sampling from logits. */
#include "support.h"

static int32_t *indices_of(eg_expr x)
{
    int32_t *indices = (int32_t *)new_floats(eg_count_of(x));
    CHECK_OK(eg_read_indices(x, indices, eg_count_of(x)));
    return indices;
}

static const float *sorted_keys;

static int by_rank(const void *a, const void *b)
{
    const int32_t i = *(const int32_t *)a, j = *(const int32_t *)b;
    const float x = sorted_keys[i], y = sorted_keys[j];
    const int order = isnan(x) || isnan(y) ? !!isnan(y) - !!isnan(x) : (x < y) - (x > y);
    return order ? order : i - j;
}

/* Patterns that put the largest elements into one group, or many at the threshold. */
static float element(int pattern, int i, float noise)
{
    const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0F, 1e-45F, -1e-45F};
    switch (pattern) {
    case 0:
        return noise;
    case 1:
        return (float)-i;
    case 2:
        return i % 32 == 5 ? noise : roundf(noise) - 9;
    case 3:
        return i % 300 == 299 ? noise : -INFINITY;
    default:
        return noise > 1.9F ? specials[(size_t)i % COUNT(specials)] : -fabsf(noise);
    }
}

static void top_indices_are_the_start_of_a_stable_sort(void)
{
    enum { LENGTH = 1003, PATTERNS = 5 };
    float *keys = random_floats((size_t)PATTERNS * LENGTH, -2, 2);
    static int32_t sorted[PATTERNS][LENGTH];
    for (int pattern = 0; pattern < PATTERNS; pattern++) {
        float *line = keys + (size_t)pattern * LENGTH;
        for (int i = 0; i < LENGTH; i++) {
            line[i] = element(pattern, i, line[i]);
            sorted[pattern][i] = i;
        }
        sorted_keys = line;
        qsort(sorted[pattern], LENGTH, sizeof(int32_t), by_rank);
    }
    const eg_expr rows = eg_input(graph, EG_SHAPE(PATTERNS, LENGTH), keys);
    const eg_axes swap = EG_AXES(1, 0);
    const size_t counts[] = {1, 16, 17, 40, 240, 241, LENGTH};
    for (const size_t *k = counts; k < counts + COUNT(counts); k++) {
        const int32_t *of_rows = indices_of(eg_top_indices(rows, 1, (int64_t)*k));
        const int32_t *of_columns = indices_of(
            eg_transpose(eg_top_indices(eg_transpose(rows, swap), 0, (int64_t)*k), swap));
        for (size_t pattern = 0; pattern < PATTERNS; pattern++) {
            CHECK(memcmp(of_rows + pattern * *k, sorted[pattern], *k * sizeof(int32_t)) == 0);
            CHECK(memcmp(of_columns + pattern * *k, sorted[pattern], *k * sizeof(int32_t)) == 0);
        }
    }
}

enum { WORDS = 6, DRAWS = 4000 };

/* Whether each word comes up within 4 deviations of its share of `weights`; so never, at 0. */
static bool follows(eg_expr logits, float temperature, int64_t top_k, float top_p,
                    const float *weights)
{
    eg_random random = {.seed = 11};
    const int32_t *words = indices_of(eg_sample(eg_broadcast(logits, EG_SHAPE(DRAWS, WORDS)),
                                                temperature, top_k, top_p, &random, 1));
    double counts[WORDS] = {0}, total = 0;
    for (int i = 0; i < DRAWS; i++)
        counts[words[i]]++;
    for (int word = 0; word < WORDS; word++)
        total += weights[word];
    bool fits = true;
    for (int word = 0; word < WORDS; word++) {
        const double p = weights[word] / total;
        fits &= fabs(counts[word] - DRAWS * p) <= 4 * sqrt(DRAWS * p * (1 - p));
    }
    return fits;
}

static void draws_follow_the_distribution(void)
{
    const eg_expr logits = eg_log(VECTOR(0, 2, 8, 0.01F, 4, 2));
    CHECK(follows(logits, 1, 0, 1, FLOATS(0, 2, 8, 0.01F, 4, 2)));
    CHECK(follows(logits, 0.5F, 99, 1, FLOATS(0, 4, 64, 1e-4F, 16, 4)));
    CHECK(follows(logits, 1, 3, 1, FLOATS(0, 2, 8, 0, 4, 0)));
    CHECK(follows(logits, 1, 0, 0.7F, FLOATS(0, 0, 8, 0, 4, 0)));
    CHECK(follows(logits, 1, 0, 0.8F, FLOATS(0, 2, 8, 0, 4, 0)));
    CHECK(follows(logits, 1, 3, 0.8F, FLOATS(0, 0, 8, 0, 4, 0)));
    CHECK(follows(logits, 1, 0, 0, FLOATS(0, 0, 1, 0, 0, 0)));
    CHECK(follows(logits, 1e-40F, 0, 1, FLOATS(0, 0, 1, 0, 0, 0)));
    CHECK(follows(VECTOR(7, 7, 7, 7, 7, 7), 1, 0, 0.5F, FLOATS(1, 1, 1, 0, 0, 0)));
    CHECK(follows(VECTOR(3e38F, INFINITY, -3e38F, 0, INFINITY, 1), 2, 0, 1,
                  FLOATS(0, 1, 0, 0, 1, 0)));
}

static void a_line_with_its_own_generator_ignores_its_neighbours(void)
{
    enum { LINES = 5, LENGTH = 300 };
    const eg_expr logits =
        eg_input(graph, EG_SHAPE(LINES, LENGTH), random_floats((size_t)LINES * LENGTH, -3, 3));
    eg_random together[LINES], alone[LINES];
    for (size_t i = 0; i < LINES; i++)
        together[i] = alone[i] = (eg_random){.seed = 5, .stream = i};
    for (int round = 0; round < 4; round++) {
        const int64_t top_k = round % 2 ? 40 : 0;
        const float top_p = round < 2 ? 1 : 0.9F;
        const int32_t *words = indices_of(eg_sample(logits, 0.8F, top_k, top_p, together, LINES));
        for (int32_t i = 0; i < LINES; i++) {
            const eg_expr line = eg_take(logits, 0, eg_index(graph, i));
            CHECK(*indices_of(eg_sample(line, 0.8F, top_k, top_p, &alone[i], 1)) == words[i]);
            CHECK(alone[i].counter == together[i].counter && alone[i].counter > 0);
        }
    }
}

static void greedy_choice_draws_nothing(void)
{
    eg_random random = {0};
    const int32_t *words =
        indices_of(eg_sample(INPUT(EG_SHAPE(2, 3), 1, 5, 5, 9, 0, NAN), 0, 2, 0.5F, &random, 1));
    CHECK(words[0] == 1 && words[1] == 2 && random.counter == 0);
    CHECK(*indices_of(eg_sample(VECTOR(1, 2), 0, 0, 1, NULL, 0)) == 1);
}

static void a_line_without_a_distribution_gives_its_greedy_choice(void)
{
    eg_random random = {0};
    const eg_expr logits = INPUT(EG_SHAPE(2, 3), -INFINITY, -INFINITY, -INFINITY, 1, NAN, NAN);
    for (int round = 0; round < 3; round++) {
        const int32_t *words =
            indices_of(eg_sample(logits, 1, round == 1 ? 2 : 0, round == 2 ? 0.5F : 1, &random, 1));
        CHECK(words[0] == 0 && words[1] == 1);
    }
}

static void bad_settings_leave_the_generator_alone(void)
{
    eg_random random[3] = {{0}};
    const eg_expr logits = INPUT(EG_SHAPE(2, 2), 1, 2, 3, 4);
    CHECK_ERROR(eg_sample(logits, -1, 0, 1, random, 1), EG_INVALID_ARGUMENT, "temperature is -1");
    CHECK_ERROR(eg_sample(logits, NAN, 0, 1, random, 1), EG_INVALID_ARGUMENT, "temperature is nan");
    CHECK_ERROR(eg_sample(logits, 1, -1, 1, random, 1), EG_INVALID_ARGUMENT, "top_k is -1");
    CHECK_ERROR(eg_sample(logits, 1, 0, 1.5F, random, 1), EG_INVALID_ARGUMENT, "top_p is 1.5");
    CHECK_ERROR(eg_sample(logits, 1, 0, 1, random, 3), EG_INVALID_ARGUMENT, "count is 3");
    CHECK_ERROR(eg_sample(logits, 1, 0, 1, NULL, 1), EG_INVALID_ARGUMENT, "randoms is NULL");
    CHECK_ERROR(eg_sample(eg_slice(logits, 1, 0, 0, 1), 1, 0, 1, random, 1), EG_INVALID_ARGUMENT,
                "nothing to choose from");
    CHECK(random[0].counter == 0);
    CHECK_SHAPE(eg_sample(eg_slice(logits, 0, 0, 0, 1), 1, 0, 1, NULL, 0), "{0}");
}

const struct test tests[] = {
    TEST(top_indices_are_the_start_of_a_stable_sort),
    TEST(draws_follow_the_distribution),
    TEST(a_line_with_its_own_generator_ignores_its_neighbours),
    TEST(greedy_choice_draws_nothing),
    TEST(a_line_without_a_distribution_gives_its_greedy_choice),
    TEST(bad_settings_leave_the_generator_alone),
    {0},
};
