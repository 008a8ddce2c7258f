/* `equigrad inspect`, for an ONNX model. */
#include "data_set.h"

#include "harness/escape.h"

#include <inttypes.h>
#include <stdlib.h>

static void print_ports(const eg_onnx *onnx, const char *title,
                        const eg_onnx_port *(*port_at)(const eg_onnx *onnx, size_t number))
{
    printf("%s:%s\n", title, port_at(onnx, 0) ? "" : " none");
    const eg_onnx_port *port;
    for (size_t i = 0; (port = port_at(onnx, i)); i++) {
        printf("  ");
        write_terminal_text(stdout, port->name);
        printf(": %s %s", port->type_name, port->rank < 0 ? "of any shape" : "{");
        for (int axis = 0; axis < port->rank; axis++) {
            printf("%s", axis ? "," : "");
            if (port->sizes[axis] >= 0)
                printf("%" PRId64, port->sizes[axis]);
            else
                write_terminal_text(stdout, *port->size_names[axis] ? port->size_names[axis] : "?");
        }
        printf("%s\n", port->rank < 0 ? "" : "}");
    }
}

static void print_model(const eg_onnx *onnx)
{
    const eg_onnx_summary *summary = eg_onnx_summarize(onnx);
    printf("format: ONNX, IR version %" PRId64 ", opset %" PRId64 "\n", summary->ir_version,
           summary->opset);
    if (*summary->name)
        printf("  graph = %s\n", printable(summary->name).chars);
    if (*summary->producer)
        printf("  producer = %s%s%s\n", printable(summary->producer).chars,
               *summary->producer_version ? " " : "", printable(summary->producer_version).chars);
    const eg_file_note *note;
    for (size_t i = 0; (note = eg_onnx_note_at(onnx, i)); i++)
        printf("  %s = %s\n", printable(note->key).chars, printable(note->value).chars);
    print_ports(onnx, "inputs", eg_onnx_input_at);
    print_ports(onnx, "outputs", eg_onnx_output_at);

    printf("nodes: %zu\n", summary->nodes);
    const eg_onnx_op_count *count;
    for (size_t i = 0; (count = eg_onnx_op_count_at(onnx, i)); i++)
        printf("  %6zu  %s\n", count->nodes, printable(count->op).chars);
    printf("weights: %" PRIu64 ", in %" PRIu64 " bytes\n", summary->initializer_elements,
           summary->initializer_bytes);
}

enum exit_code inspect_onnx(const char *path)
{
    eg_onnx *onnx;
    if (eg_onnx_inspect(path, &onnx) != EG_OK)
        return give_up("inspect: %s", last_cause());
    print_model(onnx);
    size_t count = 0;
    for (const char *missing; (missing = eg_onnx_missing_at(onnx, count)); count++)
        printf("%s  %s\n", count ? "" : "not supported:\n", missing);
    eg_onnx_free(onnx);
    return count == 0 ? EXIT_AGREEMENT
                      : give_up("inspect: %s cannot be run, since it needs %zu thing%s that "
                                "Equigrad lacks",
                                printable(path).chars, count, count == 1 ? "" : "s");
}
