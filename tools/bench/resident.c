/* The time of ops whose input and output stay on the device, at any size. The programs in
 * tools/gpu_peers time the same ops in the same way, and print the same form. */
#include "resident.h"

#include "measure.h"
#include "support.h"

#include <inttypes.h>
#include <stdio.h>

enum { ROUNDS = 11, CALLS_PER_TIMING = 8, MOST_CHECKED = 1 << 22 };

/* At the sizes that fill a GPU, the host would take far longer to check than the GPU to be timed.
 */
static bool is_right(const char *name, struct setup setup)
{
    if (setup.sizes[0] > MOST_CHECKED)
        setup.sizes[0] = MOST_CHECKED;
    struct problem problem = problem_new(name, setup, NULL);
    problem_prepare_outputs(&problem);
    void *session = ours_resident.open(&problem);
    bool is_solved = solves(&ours_resident, session, &problem);
    ours_resident.close(session);
    problem_free(&problem);
    return is_solved;
}

/* The median leaves out the first timing, which may compile kernels. */
static double milliseconds(const char *name, struct setup setup)
{
    struct problem problem = problem_new(name, setup, NULL);
    void *session = ours_resident.open(&problem);
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        times[round] = ours_resident.time(session, CALLS_PER_TIMING);
    ours_resident.close(session);
    problem_free(&problem);
    return median(times, ROUNDS) / CALLS_PER_TIMING / 1e6;
}

bool time_resident_ops(int64_t elements, const char *device_name)
{
    static const char *const names[] = {"mul_const", "round", "sin",    "tanh",
                                        "asinh",     "sum",   "argmax", "cumsum"};
    struct setup setup = {{elements}, .threads = default_threads()};
    printf("%s, %" PRId64 " elements\n", device_name, elements);
    bool are_right = true;
    for (size_t i = 0; i < COUNT(names); i++) {
        if (is_right(names[i], setup))
            printf("%-10s %10.4f ms\n", names[i], milliseconds(names[i], setup));
        else
            are_right = false;
    }
    return are_right;
}
