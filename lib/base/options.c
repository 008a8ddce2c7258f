/* Reading the options of an earlier or a later version. */
#include "base/options.h"

#include "base/error.h"

#include <string.h>

eg_status read_options(const void *given, void *options, size_t size, size_t first_size)
{
    enum { LARGEST_SIZE = 4096 };
    if (!given)
        return EG_OK;
    const size_t given_size = *(const size_t *)given;
    if (given_size < first_size || given_size > LARGEST_SIZE)
        return FAIL(EG_INVALID_ARGUMENT, "options.size is %zu; set it to sizeof the struct",
                    given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i] != 0)
            return FAIL(EG_INVALID_ARGUMENT,
                        "an option is set that needs a later version than " EG_VERSION);
    memcpy(options, given, given_size < size ? given_size : size);
    return EG_OK;
}
