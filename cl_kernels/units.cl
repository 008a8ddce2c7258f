/* Line commands where a work-item runs whole units, as a CPU thread does. That serves all lines on
 * a CPU device. On a GPU it serves columns, one to a work-item, so that neighbours read together.
 * `work` is the number of units. The host defines BUILD_name for the kernel that it wants. */

#define EACH_OWN_UNIT(number)                                                           \
    for (long share = (work - 1) / (long)get_global_size(0) + 1,                        \
              number = (long)get_global_id(0) * share, end = min(number + share, work); \
         number < end; number++)

#ifdef BUILD_sum_units
KERNEL(sum_units)
{
    EACH_OWN_UNIT (number)
        sum_unit(unit_at(LAYOUT(line), number), first, out);
}
#endif

#ifdef BUILD_max_units
KERNEL(max_units)
{
    EACH_OWN_UNIT (number)
        max_unit(unit_at(LAYOUT(line), number), first, out);
}
#endif

#ifdef BUILD_tree_units
KERNEL(tree_units)
{
    EACH_OWN_UNIT (number)
        tree_unit(LAYOUT(line), number, out);
}
#endif

#ifdef BUILD_scan_units
KERNEL(scan_units)
{
    EACH_OWN_UNIT (number)
        scan_unit(unit_at(LAYOUT(line), number), first, second, out);
}
#endif

#ifdef BUILD_argmax_units
KERNEL(argmax_units)
{
    EACH_OWN_UNIT (number)
        argmax_unit(unit_at(LAYOUT(line), number), first, second, out);
}
#endif
