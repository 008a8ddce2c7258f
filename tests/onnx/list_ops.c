/* Prints what eg_onnx_list_ops gives, a line for each op, with tabs between the fields. */
#include <equigrad/onnx.h>

#include <stdio.h>

static void print_row(const eg_onnx_op *op, void *context)
{
    (void)context;
    printf("%s\t%d\t%d\t%s\n", op->name, op->first_opset, op->last_opset,
           op->attributes ? op->attributes : "");
}

int main(void)
{
    eg_onnx_list_ops(print_row, NULL);
    return 0;
}
