/* What the emulated driver and a kernel that was compiled for the host know of each other. */
#ifndef EG_TESTS_KERNEL_ABI_H
#define EG_TESTS_KERNEL_ABI_H

enum { MAX_PARAMETERS = 58, MAX_PARAMETER_BYTES = 512 };

enum wait_reason { AT_SHUFFLE, AT_BARRIER, FINISHED };

struct index3 {
    unsigned x, y, z;
};

/* A module exports one of these, `emulated_kernel`. */
struct kernel {
    const char *name;
    unsigned most_threads;
    int parameter_count;
    unsigned parameter_sizes[MAX_PARAMETERS];
    int parameter_is_pointer[MAX_PARAMETERS];
    void (*call)(void **parameters);
    char *shared_begin, *shared_end;

    /* The driver sets these. */
    struct index3 thread, block;
    float (*wait)(enum wait_reason reason, float offered, unsigned source_lane);
    int is_misaligned;
    int has_partial_mask;
};

#endif
