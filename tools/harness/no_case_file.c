/* Stands for case_file.c in a build without Jansson. */
#include "case_file.h"

#include <stdio.h>

bool case_list_read(struct case_list *list, const char *path, const bool *selected, eg_graph *graph)
{
    (void)list, (void)selected, (void)graph;
    (void)fprintf(stderr,
                  "equigrad: %s: this build cannot read case files: install Jansson's "
                  "headers and build again\n",
                  path);
    return false;
}

void case_list_free(struct case_list *list)
{
    (void)list;
}
