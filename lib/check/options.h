/* What every check does first and last. */
#ifndef EG_CHECK_OPTIONS_H
#define EG_CHECK_OPTIONS_H

#include <equigrad/check.h>

/* Resets the report, and fills in the defaults. `given` may be NULL, or from another version. */
eg_status check_begin(const eg_check_options *given, eg_check_options *options);

/* Puts the call's name before the message of a failure. */
eg_status check_end(eg_status status, const char *call);

#endif
