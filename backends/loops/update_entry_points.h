/* The kernels of a trainer's update. Beside the macros of entry_points.h, each dialect defines:
 *
 *   LISTING_KERNEL(name, type)  the head of a kernel with a wide layout and a list of arrays
 *   DECLARE_OPEN_LAYOUT(type)   declares a LOCAL pointer to that layout, named as its type, which
 *                               may be indexed at run time once the workers have met
 *   LAYOUT_START(type)          the layout's first field, straight from the arguments */

/* clang-format off */
#define EACH_LISTED(X) EACH_OF_16(X) \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) \
    X(30) X(31) X(32) X(33) X(34) X(35) X(36) X(37) X(38) X(39) X(40) X(41) X(42) X(43) \
    X(44) X(45) X(46) X(47) X(48) X(49) X(50) X(51) X(52) X(53) X(54) X(55)
/* clang-format on */

/* The list is in local memory, since an array that is indexed at run time would leave the
 * registers. */
#define ADD_TO_LIST(n) list[n] = array##n;
#define DECLARE_LIST                         \
    SHARED listed_array list[LISTED_ARRAYS]; \
    if (thread_in_group() == 0) {            \
        EACH_LISTED(ADD_TO_LIST)             \
    }

#if TILE == 1
#define EACH_SHARED_TASK(number) const int number = (int)group_number();
#else
#define EACH_SHARED_TASK EACH_OWN_TASK
#endif

#ifdef BUILD_entry_sums_tasks
#define EACH_OF_4(X) EACH_OF_3(X) X(3)
KERNEL(entry_sums_tasks, entry_sums_layout, 4)
{
    EACH_OWN_TASK (number)
        entry_sums_task(LAYOUT(entry_sums_layout), number, IN(0), (GLOBAL int *)IN(1),
                        (GLOBAL int *)IN(2), IN(3), out);
}
#endif

#ifdef BUILD_squares_tasks
LISTING_KERNEL(squares_tasks, squares_layout)
{
    SHARED float chains[SQUARE_CHAINS];
    DECLARE_LIST
    DECLARE_OPEN_LAYOUT(squares_layout);
    workers_meet();
    EACH_SHARED_TASK (number)
        squares_task(squares_layout, (int)number, list, chains, thread_in_group());
}
#endif

#ifdef BUILD_joint_norm_tasks
KERNEL(joint_norm_tasks, norm_layout, 2)
{
    SHARED int64_t numbers[WORKERS];
    norm_task(LAYOUT(norm_layout), (GLOBAL int *)IN(0), (GLOBAL int *)IN(1), out, numbers,
              thread_in_group());
}
#endif

#ifdef BUILD_update_tasks
LISTING_KERNEL(update_tasks, update_layout)
{
    SHARED struct part_arrays arrays;
    DECLARE_LIST
    DECLARE_OPEN_LAYOUT(update_layout);
    const struct update_rule rule = LAYOUT_START(update_rule);
    workers_meet();
    EACH_SHARED_TASK (number)
        update_task(&rule, update_layout->parts, (int)number, list, &arrays, thread_in_group());
}
#endif
