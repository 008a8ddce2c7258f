/* Wrong gradient rules, which the linker puts between the tool and the library. */
#include <equigrad/equigrad.h>

eg_expr true_tanh(eg_expr x) __asm__("__real_eg_tanh");
EG_API eg_expr wrong_tanh(eg_expr x) __asm__("__wrap_eg_tanh");
eg_expr true_floor(eg_expr x, eg_gradient_mode mode) __asm__("__real_eg_floor");
EG_API eg_expr wrong_floor(eg_expr x, eg_gradient_mode mode) __asm__("__wrap_eg_floor");

static eg_expr slightly_steep(const eg_rule_step *step, void *context)
{
    (void)context;
    return eg_mul_const(eg_vjp(step->original, step->inputs[0], step->upstream), 1 + 0x1p-10F);
}

eg_expr wrong_tanh(eg_expr x)
{
    return eg_with_gradient(true_tanh(x), &x, 1,
                            &(eg_rule){sizeof(eg_rule), "tanh", slightly_steep, 0}, NULL);
}

/* Finite differences would be content with this. */
eg_expr wrong_floor(eg_expr x, eg_gradient_mode mode)
{
    (void)mode;
    return true_floor(x, EG_ZERO_GRADIENT);
}
