/* A MATVEC waits for memory, so a multiprocessor should hold several groups. Left alone, the
 * compiler spends so many registers on early loads that only two fit. With four, it spills. */
#ifdef IS_MATVEC
#undef ENTRY_POINT
#define ENTRY_POINT extern "C" __global__ void __launch_bounds__(GROUP_SIZE, 3)
#endif
