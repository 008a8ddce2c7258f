/* A key/value cache: two token logs for each layer. */
#ifndef EG_STORE_KV_CACHE_H
#define EG_STORE_KV_CACHE_H

#include "store/ledger.h"
#include "store/token_log.h"

#include <equigrad/kv_cache.h>

struct eg_kv_cache {
    struct log_settings settings;
    int64_t layers;
    size_t plans;               /* that hold it, besides the user; each frees it once */
    struct ledger *ledger;      /* of the replayed steps that last added to it, or NULL */
    const eg_graph *planned_in; /* if it is a plan's stand-in, the only graph that may use it */
    bool is_listed;             /* while a call looks for caches that it was given twice */
    struct token_log logs[];    /* each layer's keys, and then its values */
};

#endif
