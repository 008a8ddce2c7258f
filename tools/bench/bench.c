/* `equigrad bench`: its options, and the run of the workloads that they choose. */
#include "base/integer.h"
#include "equigrad/onnx_commands.h"
#include "equigrad/options.h"
#include "models/training.h"
#include "report.h"
#include "resident.h"
#include "support.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: equigrad bench [OPTION...] [NAME...]\n"
    "       equigrad bench --onnx DIR... [--json] [--seconds S]\n"
    "       equigrad bench --resident N\n"
    "\n"
    "Times EQUIGRAD_BACKEND beside its peers and the machine's limits. A NAME is a workload, a\n"
    "group, or a pattern such as 'cumsum*'. Without one, all run.\n"
    "\n"
    "  --json            print JSON instead of a table\n"
    "  --pytorch PYTHON  also time PyTorch, with this interpreter\n"
    "  --dynet PROGRAM   also time DyNet on the models, through a program that answers like the\n"
    "                    PyTorch peer; the manual's page on performance says how\n"
    "  --data PATH       train one of the models on this file, not on generated data\n"
    "  --seconds S       time each workload for this long (0.4), and for 5 rounds at least\n"
    "  --onnx DIR...     instead, time ONNX models, for 1 s each unless --seconds is given. The\n"
    "                    inputs are test_data_set_0's, or as for check: --input, --dim and --seed\n"
    "  --resident N      instead, time 8 ops on N elements and 5 products, all on the device\n"
    "\n"
    "Exit status: 0 even if a target is missed, 1 for a wrong result, and 2 for bad usage, a\n"
    "bad file, an op that we lack or a missing backend.\n";

struct options {
    bool wants_help, wants_json, wants_onnx;
    struct input_options given;
    const char *python, *dynet, *data;
    double seconds;
    int64_t resident_elements;
    int name_count;
    char **names;
};

static void list_workloads(FILE *out)
{
    int column = 0;
    for (size_t i = 0; i < workload_count; i++) {
        const struct group *group = workloads[i].group;
        bool is_first = i == 0 || group != workloads[i - 1].group;
        if (is_first)
            (void)fprintf(out, "\n%s: %s", group->name, group->description);
        if (is_first || column + (int)strlen(workloads[i].name) > 90)
            column = fprintf(out, "\n   ");
        column += fprintf(out, " %s", workloads[i].name);
    }
    (void)fputc('\n', out);
}

static double parse_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0 && seconds <= 3600))
        quit("--seconds is \"%s\", but must be a number from 0 to 3600", text);
    return seconds;
}

static int64_t parse_elements(const char *text)
{
    uint64_t elements;
    if (!parse_unsigned(text, 1, INT64_MAX, &elements))
        quit("--resident is \"%s\", but must be a number of elements", text);
    return (int64_t)elements;
}

/* The workloads' names are gathered in the part of argv that has been read. */
static struct options parse_options(int argc, char **argv)
{
    enum {
        HELP = FIRST_OPTION,
        JSON,
        PYTORCH,
        DYNET,
        DATA,
        SECONDS,
        RESIDENT,
        ONNX,
        MODEL_INPUT,
        DIM,
        SEED
    };
    static const struct option table[] = {{"help", no_argument, NULL, HELP},
                                          {"json", no_argument, NULL, JSON},
                                          {"pytorch", required_argument, NULL, PYTORCH},
                                          {"dynet", required_argument, NULL, DYNET},
                                          {"data", required_argument, NULL, DATA},
                                          {"seconds", required_argument, NULL, SECONDS},
                                          {"resident", required_argument, NULL, RESIDENT},
                                          {"onnx", required_argument, NULL, ONNX},
                                          {"input", required_argument, NULL, MODEL_INPUT},
                                          {"dim", required_argument, NULL, DIM},
                                          {"seed", required_argument, NULL, SEED},
                                          {0}};
    struct options options = {.seconds = -1, .names = argv + 1};
    bool has_others = false, chooses_inputs = false;
    for (int found, latest = 0;
         (found = next_option(argc, argv, table, "equigrad bench --help")) != END_OF_ARGUMENTS;) {
        if (found == OPERAND && (latest == MODEL_INPUT || latest == DIM))
            found = latest; /* these take values up to the next option */
        latest = found;
        chooses_inputs |= found > ONNX;
        has_others |= found != RESIDENT;
        if (found >= PYTORCH && !*optarg)
            quit("--%s needs a value", table[found - FIRST_OPTION].name);
        switch (found) {
        case 'h':
        case HELP:
            options.wants_help = true;
            break;
        case JSON:
            options.wants_json = true;
            break;
        case PYTORCH:
            options.python = optarg;
            break;
        case DYNET:
            options.dynet = optarg;
            break;
        case DATA:
            options.data = optarg;
            break;
        case SECONDS:
            options.seconds = parse_seconds(optarg);
            break;
        case RESIDENT:
            options.resident_elements = parse_elements(optarg);
            break;
        case MODEL_INPUT:
        case DIM:
        case SEED:
            if ((found == DIM    ? add_dim_option
                 : found == SEED ? read_seed_option
                                 : add_input_option)("bench", optarg, &options.given))
                exit(EXIT_CANNOT_RUN);
            break;
        case ONNX:
        case OPERAND:
            options.wants_onnx |= found == ONNX;
            options.names[options.name_count++] = optarg;
            break;
        default:
            exit(EXIT_CANNOT_RUN);
        }
    }
    if (options.resident_elements && has_others && !options.wants_help)
        quit("--resident takes no workloads and no other options");
    if (options.wants_onnx && (options.python || options.dynet || options.data))
        quit("--onnx does not go with --pytorch, --dynet or --data");
    if (chooses_inputs && !options.wants_onnx)
        quit("--input, --dim and --seed need --onnx");
    if (options.seconds < 0)
        options.seconds = options.wants_onnx ? 1 : 0.4;
    return options;
}

static bool has_name(const struct workload *workload, const char *name)
{
    return strcmp(name, workload->group->name) == 0 || fnmatch(name, workload->name, 0) == 0;
}

static bool is_known(const char *name)
{
    for (size_t i = 0; i < workload_count; i++)
        if (has_name(&workloads[i], name))
            return true;
    return false;
}

static bool is_chosen(const struct workload *workload, const struct options *options)
{
    for (int i = 0; i < options->name_count; i++)
        if (has_name(workload, options->names[i]))
            return true;
    return options->name_count == 0;
}

static bool chooses_one_model(const struct options *options)
{
    const struct model *chosen = NULL;
    for (const struct workload *workload = workloads; workload < workloads + workload_count;
         workload++) {
        if (!workload->model || !is_chosen(workload, options))
            continue;
        if (chosen && chosen != workload->model)
            return false;
        chosen = workload->model;
    }
    return chosen != NULL;
}

/* Valid until the next call. NULL if the device does not open. */
static const char *name_of_device(const char *spec)
{
    static char name[256];
    eg_device *device;
    if (eg_device_open(spec, &device) != EG_OK)
        return NULL;
    (void)snprintf(name, sizeof name, "%s", eg_device_name(device));
    eg_device_close(device);
    return name;
}

struct run {
    const struct options *options;
    struct conditions conditions;
    bool is_on_opencl; /* by EQUIGRAD_BACKEND */
    struct result *results;
    struct summary *summaries;
    size_t result_count, summary_count;
};

/* Chooses the group's device. If that is missing, the other groups still run. */
static bool can_run(struct run *run, const struct group *group)
{
    run->conditions.spec = group->on_opencl && !run->is_on_opencl ? "opencl" : NULL;
    if (!run->conditions.spec || name_of_device(run->conditions.spec))
        return true;
    remark("the group %s is left out: %s", group->name, eg_last_error());
    return false;
}

static void run_group(struct run *run, const struct workload *begin, const struct workload *end)
{
    struct result *first = run->results + run->result_count, *next = first;
    for (const struct workload *workload = begin; workload < end; workload++) {
        if (!is_chosen(workload, run->options))
            continue;
        if (next == first && !can_run(run, workload->group))
            return;
        *next = (workload->model ? measure_model : measure)(workload, &run->conditions);
        if (!run->options->wants_json)
            table_add_result(next, next > run->results ? next - 1 : NULL);
        next++;
        run->result_count++;
    }
    if (next == first)
        return;
    struct summary summary = summarise(first, (size_t)(next - first));
    if (summary.workloads < 2)
        return;
    run->summaries[run->summary_count++] = summary;
    if (!run->options->wants_json)
        table_add_summary(&summary);
}

static enum exit_code run_workloads(const struct options *options, const char *device_name)
{
    const char *pytorch = options->python ? pytorch_start(options->python) : NULL;
    if (options->dynet)
        dynet_start(options->dynet);
    struct run run = {
        options,
        {.data = options->data, .default_threads = default_threads(), .seconds = options->seconds},
        .is_on_opencl = starts_with(device_name, "opencl"),
        .results = allocate(workload_count, sizeof(struct result)),
        .summaries = allocate(workload_count, sizeof(struct summary))};
    for (size_t begin = 0, end = 0; begin < workload_count; begin = end) {
        while (end < workload_count && workloads[end].group == workloads[begin].group)
            end++;
        run_group(&run, workloads + begin, workloads + end);
    }
    stop_children();
    if (options->wants_json)
        json_print(run.results, run.result_count, run.summaries, run.summary_count, pytorch);

    enum exit_code code = run.result_count > 0 ? EXIT_AGREEMENT : EXIT_CANNOT_RUN;
    for (size_t i = 0; i < run.result_count; i++)
        if (!run.results[i].is_right)
            code = EXIT_MISMATCH;
    free(run.results);
    free(run.summaries);
    return code;
}

enum exit_code bench_command(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    if (options.wants_help) {
        (void)fputs(usage, stdout);
        list_workloads(stdout);
        return EXIT_AGREEMENT;
    }
    if (options.wants_onnx) {
        const enum exit_code code = bench_onnx(options.names, options.name_count, &options.given,
                                               options.seconds, options.wants_json);
        input_options_free(&options.given);
        return code;
    }
    for (int i = 0; i < options.name_count; i++) {
        if (!is_known(options.names[i])) {
            remark("unknown workload \"%s\"; these are the groups and their workloads:",
                   options.names[i]);
            list_workloads(stderr);
            return EXIT_CANNOT_RUN;
        }
    }
    if (options.data && !chooses_one_model(&options))
        quit("--data needs the workloads of just one model: tree, tagger or lm");
    const char *device_name = name_of_device(NULL);
    if (!device_name)
        quit("%s", eg_last_error());
    if (!options.resident_elements)
        return run_workloads(&options, device_name);
    bool are_right = time_resident_ops(options.resident_elements, device_name);
    return are_right ? EXIT_AGREEMENT : EXIT_MISMATCH;
}
