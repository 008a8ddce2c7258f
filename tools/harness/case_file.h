/* Reading case files, whose format docs/harness.md gives. */
#ifndef EG_HARNESS_CASE_FILE_H
#define EG_HARNESS_CASE_FILE_H

#include "checker.h"

struct case_list {
    struct test_case {
        struct trial trial;
        struct expectation expected;
    } * cases;
    size_t count;
};

/* Appends the file's cases. With `selected`, which has a flag for each op, other ops' cases are
 * passed over unread. A fault is printed to stderr, with the file, the case and the cause. */
bool case_list_read(struct case_list *list, const char *path, const bool *selected,
                    eg_graph *graph);

void case_list_free(struct case_list *list);

#endif
