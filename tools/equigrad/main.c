/* The `equigrad` command. */
#include "commands.h"

#include <equigrad/equigrad.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: equigrad COMMAND [OPTION...]\n"
    "\n"
    "  devices              list each device, whether it is bit-exact, and why a backend is "
    "missing\n"
    "  check                check every op on every device, and the devices against each other\n"
    "    --backends A,B     only these specs; one that is missing is an error\n"
    "    --ops A,B          only these ops\n"
    "    --exact            fail a device that is not bit-exact, even if EQUIGRAD_ALLOW_INEXACT is "
    "1\n"
    "    --seed N           draw other random inputs; the default is 0\n"
    "    --trial N          only the trial, graph or case of that number\n"
    "    --max-elements N   skip the trials that have a larger tensor\n"
    "   instead of the usual samples, one of:\n"
    "    --cases FILE...    run these case files\n"
    "    --stride N         run the elementwise ops on every Nth float\n"
    "    --exhaustive       the same on all 2^32 floats; some minutes an op\n"
    "    --fuzz N           run N random graphs, and shrink those that fail\n"
    "    --against FILE     compare each op's bits with a saved digest\n"
    "    --save-digest FILE save a digest, if all the devices agree\n"
    "    --onnx DIR...      check ONNX models: the devices' bits, and the expected outputs. A DIR\n"
    "                       has model.onnx and test_data_set_N/{input,output}_K.pb, or is a model\n"
    "   with --onnx, the options for digests, and:\n"
    "    --rtol X           how far an output may be from the expected one, relatively; 1e-3\n"
    "    --atol X           and absolutely; 1e-7\n"
    "    --input NAME=FILE  take an input from a .npy file, in place of the data sets\n"
    "    --dim NAME=N       the size of a dynamic axis, in inputs that are drawn from the seed\n"
    "   reports; a FILE of - is the standard output, and the table then goes to stderr:\n"
    "    --json FILE        write the results as JSON\n"
    "    --junit FILE       write the results as JUnit XML\n"
    "    --save-failures FILE\n"
    "                       write the failures as a case file, or remove it if there are none\n"
    "  bench [NAME...]      time EQUIGRAD_BACKEND beside its peers; see bench --help\n"
    "    --onnx DIR...      time ONNX models instead\n"
    "  run MODEL.onnx       run a model on EQUIGRAD_BACKEND, and print a hash of each output\n"
    "    --input NAME=FILE  an input, as a .npy file\n"
    "    --output DIR       save each output there, as NAME.npy\n"
    "    --seed N           for a model that draws random numbers; the default is 0\n"
    "  inspect FILE         describe an ONNX model, and list what it needs that we lack; or list\n"
    "                       the tensors of safetensors (a file, an index or a folder) or DyNet's "
    "text\n"
    "  convert IN OUT       save a DyNet text model as safetensors\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 for agreement, 1 for a mismatch, and 2 for bad usage, a bad file, a missing\n"
    "backend, an op that we lack, or a check that compared nothing.\n";

enum exit_code give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("equigrad: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    return EXIT_CANNOT_RUN;
}

static enum exit_code dispatch(int argc, char **argv)
{
    static const struct {
        const char *name;
        enum exit_code (*run)(int argc, char **argv);
    } commands[] = {{"devices", devices_command}, {"check", check_command},
                    {"bench", bench_command},     {"run", run_command},
                    {"inspect", inspect_command}, {"convert", convert_command}};

    if (argc < 2) {
        (void)fputs(usage, stderr);
        return EXIT_CANNOT_RUN;
    }
    /* Help wins over any error in the other arguments. `bench` has a help of its own. */
    for (int i = 1; i < argc && strcmp(argv[1], "bench") != 0; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            (void)fputs(usage, stdout);
            return EXIT_AGREEMENT;
        }
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("equigrad %s, numerics version %d\n", eg_version(), eg_numerics_version());
        return EXIT_AGREEMENT;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    return give_up("unknown command \"%s\"; see equigrad --help", argv[1]);
}

int main(int argc, char **argv)
{
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    enum exit_code code = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        code = give_up("the output could not be written");
    return (int)code;
}
