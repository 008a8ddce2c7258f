/* A driver's threads do not survive fork, so a child that called it would hang. */
#ifndef EG_GPU_PROCESS_H
#define EG_GPU_PROCESS_H

#include "device/backend.h"

/* Whether this process was forked after the module was loaded. */
bool is_forked(void);
eg_status refuse_if_forked(struct message *why);

#endif
