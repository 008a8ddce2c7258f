/* Error messages. An error expression has no graph: it holds its status and the serial number of
 * its message, which is kept in a ring buffer. So an error expression outlives its graph, and
 * making one allocates nothing. */
#include "base/error.h"

#include "base/lock.h"

#include <string.h>

enum { CAUSES_KEPT = 1024 };

static _Thread_local struct message current;

static struct cause {
    uint32_t serial;
    struct message message;
} causes[CAUSES_KEPT];
static uint32_t latest_serial;

struct message *last_error(void)
{
    return &current;
}

const char *eg_last_error(void)
{
    return current.text;
}

void eg_set_last_error(const char *format, ...)
{
    struct message message;
    va_list arguments;
    va_start(arguments, format);
    if (!format || vsnprintf(message.text, sizeof message.text, format, arguments) < 0)
        message.text[0] = '\0';
    va_end(arguments);
    memcpy(current.text, message.text, strlen(message.text) + 1);
}

eg_expr error_expr(eg_status status)
{
    shared_lock();
    uint32_t serial = ++latest_serial;
    causes[serial % CAUSES_KEPT] = (struct cause){serial, current};
    shared_unlock();
    return (eg_expr){.node_ = (uint32_t)status, .stamp_ = serial};
}

eg_status error_recall(eg_expr x)
{
    shared_lock();
    const struct cause *cause = &causes[x.stamp_ % CAUSES_KEPT];
    if (cause->serial == x.stamp_)
        current = cause->message;
    else
        message_set(&current, "an error expression, made over %d errors ago", CAUSES_KEPT);
    shared_unlock();
    return (eg_status)x.node_;
}

bool error_precedes(eg_expr a, eg_expr b)
{
    return b.stamp_ - a.stamp_ < UINT32_MAX / 2;
}
