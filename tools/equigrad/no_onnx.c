/* The commands for ONNX models, in a build without libequigrad-onnx. */
#include "onnx_commands.h"

#include "harness/basics.h"

static const char cause[] =
    "this build cannot read ONNX models; install protobuf-c and ONNX's schema (Debian: "
    "libprotobuf-c-dev protobuf-c-compiler libonnx-dev), and build again";

char *check_models(struct run *run)
{
    (void)run;
    return must_format("check: %s", cause);
}

enum exit_code bench_onnx(char *const *paths, int count, const struct input_options *given,
                          double seconds, bool wants_json)
{
    (void)paths, (void)count, (void)given, (void)seconds, (void)wants_json;
    return give_up("bench: %s", cause);
}

enum exit_code inspect_onnx(const char *path)
{
    (void)path;
    return give_up("inspect: %s", cause);
}

enum exit_code run_command(int argc, char **argv)
{
    (void)argc, (void)argv;
    return give_up("run: %s", cause);
}
