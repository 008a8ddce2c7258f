/* Suiting the kernels to a device: their shape, and how they are built. No choice changes a bit. */
#include "opencl.h"
#include "shapes.h"

enum { AMD = 0x1002, NVIDIA = 0x10de }; /* PCI's numbers for these vendors */

/* Leaves `*choice` alone if the variable is not set. */
static eg_status read_choice(const char *variable, const char *if_true, const char *if_false,
                             bool *choice, struct message *why)
{
    struct setting setting = read_setting(variable);
    if (!*setting.text)
        return EG_OK;
    *choice = strcmp(setting.text, if_true) == 0;
    if (!*choice && strcmp(setting.text, if_false) != 0)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "%s is \"%s\", but must be %s or %s", variable,
                       setting.text, if_true, if_false);
    return EG_OK;
}

static eg_status choose_shape(cl_device_id device, struct tuning *tuning, struct message *why)
{
    cl_device_type type = 0;
    cl_uint cores = 1, vector_width = 1, vendor = 0;
    size_t largest_group = 1, largest_sides[8] = {1};
    cl_ulong local_bytes = 32 << 10;
    QUERY(device, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes);
    QUERY(device, CL_DEVICE_TYPE, type);
    QUERY(device, CL_DEVICE_VENDOR_ID, vendor);
    QUERY(device, CL_DEVICE_MAX_COMPUTE_UNITS, cores);
    QUERY(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, vector_width);
    QUERY(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, largest_group);
    QUERY(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, largest_sides);

    tuning->on_host = type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU);
    bool is_scalar_cpu = tuning->on_host && vector_width == 1;
    bool for_gpu = !tuning->on_host || is_scalar_cpu;
    TRY(read_choice("EQUIGRAD_OPENCL_KERNELS", "gpu", "cpu", &for_gpu, why));
    /* llvmpipe silently ends a work-item's loops after 65,535 iterations. */
    if (is_scalar_cpu && !for_gpu)
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "EQUIGRAD_OPENCL_KERNELS is \"cpu\", but a CPU driver without vectors can "
                       "run only the gpu shape");

    tuning->shape = !for_gpu ? cpu_shape : is_scalar_cpu ? scalar_cpu_shape : gpu_shape;
    tuning->shape.cores = for_gpu ? 0 : (int)cores;
    tuning->shape.has_few_registers =
        !(type & CL_DEVICE_TYPE_CPU) && vendor != NVIDIA && vendor != AMD;
    tuning->shape.processors = (int)cores;
    tuning->shape.local_bytes = local_bytes < INT_MAX ? (int)local_bytes : INT_MAX;
    tuning->shape.has_slow_products = tuning->ends_long_loops = is_scalar_cpu;
    /* A product's panels take up to 2 KiB for each work-item along a side of its group. */
    narrow_groups(&tuning->shape, (size_t)(local_bytes / 2048 * (local_bytes / 2048)));
    narrow_groups(&tuning->shape, largest_group);
    narrow_groups(&tuning->shape, largest_sides[0]);
    return EG_OK;
}

/* Oclgrind cannot run llvm.experimental.noalias.scope.decl, which its own inliner emits. And its
 * programs share an LLVM context, with no lock. */
static bool is_oclgrind(cl_device_id device)
{
    char driver[256] = "";
    QUERY(device, CL_DRIVER_VERSION, driver);
    return strstr(driver, "Oclgrind") != NULL;
}

static const char rounded_divide[] = "-cl-fp32-correctly-rounded-divide-sqrt";

/* OpenCL holds every fma() to correct rounding, so the trial alone decides on it. Divide and square
 * root need the device's promise too: without it, a compiler may divide one way in the trial and
 * another way in the next kernel, and may refuse the option that forbids that. */
static eg_status choose_arithmetic(struct opencl *opencl, bool *software_fma, bool *software_divide,
                                   struct message *why)
{
    TRY(read_choice("EQUIGRAD_OPENCL_DIVIDE", "software", "auto", software_divide, why));
    TRY(read_choice("EQUIGRAD_OPENCL_FMA", "software", "auto", software_fma, why));
    cl_device_fp_config promises = 0;
    QUERY(opencl->device, CL_DEVICE_SINGLE_FP_CONFIG, promises);
    *software_divide |= !(promises & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);

    struct built_ins are_right;
    (void)snprintf(opencl->tuning.build_options, sizeof opencl->tuning.build_options,
                   "-cl-std=CL1.2 -w %s", *software_divide ? "" : rounded_divide);
    TRY(opencl_try_built_ins(opencl, &are_right, why));
    *software_fma |= !are_right.fma;
    *software_divide |= !are_right.divide_and_sqrt;
    return EG_OK;
}

eg_status opencl_tune(struct opencl *opencl, struct message *why)
{
    cl_device_id device = opencl->device;
    struct tuning *tuning = &opencl->tuning;
    bool software_divide = false, software_fma = false;
    opencl->gpu.compiles_alone = is_oclgrind(device);
    TRY(choose_shape(device, tuning, why));
    TRY(choose_arithmetic(opencl, &software_fma, &software_divide, why));

    cl_uint vector_width = 1;
    QUERY(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, vector_width);
    if (software_fma)
        tuning->shape.map_lanes = 1;
    tuning->shape.has_slow_products |= software_fma;
    /* Software FMA is far slower than memory, and a long chain of it takes half a minute to build.
     */
    opencl->gpu.traits->never_fuses = software_fma;
    tuning->shape.summed_elements = tuning->shape.map_lanes > 1 ? tuning->shape.map_lanes : 0;

    (void)snprintf(tuning->build_options, sizeof tuning->build_options,
                   "-cl-std=CL1.2 -w %s%s%s%s%s",
                   software_divide ? "-DSOFTWARE_DIVIDE" : rounded_divide,
                   software_fma ? " -DSOFTWARE_FMA" : "", tuning->on_host ? " -DON_HOST" : "",
                   is_oclgrind(device) ? " -DNO_INLINING" : "",
                   vector_width >= 16 && !software_fma ? " -DWIDE_VECTORS" : "");
    return EG_OK;
}
