/* A MATVEC waits for memory, so a multiprocessor should hold several groups. Left alone, the
 * compiler spends so many registers on early loads that only two fit. */
#ifdef IS_MATVEC
#ifdef BUILD_matvec_integers
#define RESIDENT_GROUPS 3
#else
#define RESIDENT_GROUPS 4
#endif
#undef ENTRY_POINT
#define ENTRY_POINT extern "C" __global__ void __launch_bounds__(GROUP_SIZE, RESIDENT_GROUPS)
#endif
