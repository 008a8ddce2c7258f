/* The launches that select a line's largest elements on a GPU; loops/top_group.h has the kernel. */
#ifndef EG_GPU_TOP_H
#define EG_GPU_TOP_H

#include "product.h"

/* Takes one launch, or two for long lines. */
eg_status run_top(const struct launcher *launcher, const struct command *command,
                  struct message *why);

#endif
