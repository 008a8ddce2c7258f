/* FAIL_IN, through the public API, so that libequigrad-onnx can compile it in too. */
#include "base/error.h"

void error_add_context(const char *format, ...)
{
    struct message context;
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(*valist.Uninitialized): misread in a file that two targets compile */
    (void)vsnprintf(context.text, sizeof context.text, format, arguments);
    va_end(arguments);
    eg_set_last_error("%s: %s", context.text, eg_last_error());
}
