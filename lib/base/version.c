/* The versions that this build has. */
#include <equigrad/base.h>

const char *eg_version(void)
{
    return EG_VERSION;
}

int eg_numerics_version(void)
{
    return EG_NUMERICS_VERSION;
}
