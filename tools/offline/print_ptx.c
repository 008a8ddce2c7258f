/* print_ptx TARGET <SOURCE: compiles a kernel as the cuda backend does, and prints its PTX. */
#include "cuda/compiler.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    char *source = NULL;
    size_t size;
    if (argc != 2 || getdelim(&source, &size, '\0', stdin) < 0) {
        (void)fputs("usage: print_ptx TARGET <SOURCE, with a target such as 90\n", stderr);
        free(source);
        return 2;
    }
    struct message why;
    struct compiled compiled = {0};
    const int target = (int)strtol(argv[1], NULL, 10);
    const bool compiles = compiler_start(INT_MAX, &why) == EG_OK &&
                          compiler_compile(source, target, NULL, &compiled, &why) == EG_OK;
    (void)fputs(compiles ? compiled.ptx : why.text, compiles ? stdout : stderr);
    free(compiled.cubin);
    free(compiled.ptx);
    free(source);
    return !compiles || fflush(stdout) != 0;
}
