/* Finding the functions of a library that is loaded at run time. */
#ifndef EG_GPU_SYMBOLS_H
#define EG_GPU_SYMBOLS_H

#include <dlfcn.h>
#include <string.h>

struct symbol {
    const char *name;
    void *pointer; /* to the function pointer */
};

/* Sets a table's function pointers. Returns NULL, or the name of one that the library lacks. */
static inline const char *find_symbols(void *library, const struct symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return symbols[i].name;
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    return NULL;
}

#endif
