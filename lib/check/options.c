/* Options of checks. */
#include "check/options.h"

#include "check/report.h"

enum { FIRST_VERSION_SIZE = offsetof(eg_check_options, exact) + sizeof(bool), LARGEST_SIZE = 4096 };

eg_status check_begin(const eg_check_options *given, eg_check_options *options)
{
    report_reset();
    *options = (eg_check_options){0};
    if (given && (given->size < FIRST_VERSION_SIZE || given->size > LARGEST_SIZE))
        return FAIL(EG_INVALID_ARGUMENT, "options.size is %zu; set it to sizeof options",
                    given->size);
    if (given)
        memcpy(options, given, given->size < sizeof *options ? given->size : sizeof *options);
    if (!(options->tolerance >= 0 && options->tolerance < 1))
        return FAIL(EG_INVALID_ARGUMENT, "options.tolerance is %g, but must lie between 0 and 1",
                    options->tolerance);
    if (options->tolerance == 0)
        options->tolerance = 1e-5;
    return EG_OK;
}

eg_status check_end(eg_status status, const char *call)
{
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}
