/* What is cut from a program's source, and what must stay. */
#include "support.h"

#include "gpu/prune.h"

#define FUNCTION(name, body) "MATH_FUNCTION float " name "(float x)\n{\n    " body ";\n}\n"
#define KERNEL(name, body) "#ifdef BUILD_" name "\n" body "\n#endif\n"

static void check_pruned(const char *source, const char *want)
{
    char *text = strdup(source);
    prune_source(text, "sum");
    CHECK_TEXT(text, want);
    free(text);
}

static void only_what_the_kernel_reaches_stays(void)
{
    check_pruned(FUNCTION("leaf", "") FUNCTION("helper", "") FUNCTION("used", "leaf(x)")
                     FUNCTION("unused", "helper(x)") KERNEL("sum_tasks", "unused(0)")
                         KERNEL("sum", "used(0) /* not unused */"),
                 FUNCTION("leaf", "") FUNCTION("used", "leaf(x)")
                     KERNEL("sum", "used(0) /* not unused */"));
    check_pruned(KERNEL("max", "#if A\n#else\n#endif") "rest", "rest");
}

static void whatever_is_in_doubt_stays(void)
{
    const char *const sources[] = {
        "",
        "#define DIVIDE later\n" FUNCTION("later", ""),
        "MATH_FUNCTION float declared(float x);\n" FUNCTION("declared", ""),
        FUNCTION("leaf", "") FUNCTION("defines", "leaf(x);\n#define A 1\n"),
        "MATH_FUNCTION float brief(float x) { return x; }\nstruct after {\n};\n",
        "MATH_FUNCTION float unfinished(float x)\n{\n",
        KERNEL("max", "#else\nothers"),
        "#ifdef BUILD_max\n/* unfinished"};
    for (size_t i = 0; i < COUNT(sources); i++)
        check_pruned(sources[i], sources[i]);
}

const struct test tests[] = {
    TEST(only_what_the_kernel_reaches_stays), TEST(whatever_is_in_doubt_stays), {0}};
