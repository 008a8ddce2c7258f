/* Which names the parts of a model may have. */
#include "base/utf8.h"
#include "nn/model.h"

enum { MAX_NAME_LENGTH = 1000, MAX_DOTS = 31 };

bool is_plain_text(const char *text)
{
    while (*text) {
        const struct utf8_char next = utf8_next(&text);
        if (!next.is_valid || next.code < ' ' || next.code == 0x7f)
            return false;
    }
    return true;
}

eg_status model_check_name(const eg_model *model, const char *name)
{
    if (strlen(model->prefix) + strlen(name) > MAX_NAME_LENGTH)
        return FAIL(EG_INVALID_ARGUMENT, "a full name may have at most %d bytes", MAX_NAME_LENGTH);
    if (!is_plain_text(name))
        return FAIL(EG_INVALID_ARGUMENT, "a name must be UTF-8 without control characters");
    if (strchr(name, '/'))
        return FAIL(EG_INVALID_ARGUMENT, "\"%.200s\": a name may hold no slash", name);
    int dots = 0;
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++, dots++)
        if (dot == name || dot[1] == '.' || !dot[1])
            return FAIL(EG_INVALID_ARGUMENT, "\"%.200s\": a dot must stand between two names",
                        name);
    if (dots > MAX_DOTS)
        return FAIL(EG_INVALID_ARGUMENT, "a name may hold at most %d dots", MAX_DOTS);
    /* The safetensors format reserves this name. */
    if (!model->parent && strcmp(name, "__metadata__") == 0)
        return FAIL(EG_INVALID_ARGUMENT, "the name \"%s\" is reserved", name);
    return EG_OK;
}
