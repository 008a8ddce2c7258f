/* Cutting a program's source down to what its kernel uses. */
#ifndef EG_GPU_PRUNE_H
#define EG_GPU_PRUNE_H

/* Removes, in place, each `#ifdef BUILD_name` block of another kernel than this one, and each
 * MATH_FUNCTION or its like that nothing calls. No function's name may come from pasting tokens. */
void prune_source(char *source, const char *kernel);

#endif
