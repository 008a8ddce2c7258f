/* Stands in for libFuzzer: gives the target each file on the command line. */
#include "target.h"

int main(int argc, char **argv)
{
    static uint8_t data[1 << 20];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        REQUIRE(file);
        const size_t size = fread(data, 1, sizeof data, file);
        REQUIRE(feof(file) && fclose(file) == 0);
        printf("%s\n", argv[i]);
        (void)LLVMFuzzerTestOneInput(data, size);
    }
    return argc < 2;
}
