/* Finding OpenCL's ICD loader. */
#include "loader.h"

#include "gpu/symbols.h"

#include <pthread.h>

struct loader loader;

static eg_status start_status;
static struct message start_problem;

static eg_status load(struct message *why)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return EXPLAIN(why, EG_UNAVAILABLE,
                       "no OpenCL loader was found: install ocl-icd-libopencl1, and your GPU's "
                       "OpenCL driver or PoCL (%s)",
                       dlerror());
#define LOADER_SYMBOL(name) {#name, &loader.name},
    const struct symbol symbols[] = {LOADER_FUNCTIONS(LOADER_SYMBOL)};
    /* The program's own definitions come first, as in linking: tracers and Oclgrind are preloaded.
     */
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        if (find_symbols(RTLD_DEFAULT, &symbols[i], 1) && find_symbols(library, &symbols[i], 1))
            return EXPLAIN(why, EG_UNAVAILABLE, "the OpenCL loader lacks %s", symbols[i].name);
    return EG_OK;
}

static void start(void)
{
    start_status = load(&start_problem);
}

eg_status loader_start(struct message *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return start_status == EG_OK ? EG_OK : EXPLAIN(why, start_status, "%s", start_problem.text);
}
