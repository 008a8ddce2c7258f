/* Columns, and trees of summaries: a thread runs one unit, so a warp reads neighbouring columns.
 * `work` is the number of units. The host defines BUILD_name for the kernel that it wants. */

#ifdef BUILD_sum_units
KERNEL(sum_units, line_layout)
{
    if (thread_number() < work)
        sum_unit(unit_at(layout, thread_number()), first, out);
}
#endif

#ifdef BUILD_max_units
KERNEL(max_units, line_layout)
{
    if (thread_number() < work)
        max_unit(unit_at(layout, thread_number()), first, out);
}
#endif

#ifdef BUILD_tree_units
KERNEL(tree_units, line_layout)
{
    if (thread_number() < work)
        tree_unit(layout, thread_number(), out);
}
#endif

#ifdef BUILD_scan_units
KERNEL(scan_units, line_layout)
{
    if (thread_number() < work)
        scan_unit(unit_at(layout, thread_number()), first, second, out);
}
#endif

#ifdef BUILD_argmax_units
KERNEL(argmax_units, line_layout)
{
    if (thread_number() < work)
        argmax_unit(unit_at(layout, thread_number()), first, second, out);
}
#endif
