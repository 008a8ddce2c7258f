/* Making, cutting and branching key/value caches. ops/attention_cached.c adds to them. */
#include "store/kv_cache.h"

#include "store/parameter.h"

#include <inttypes.h>
#include <stdlib.h>

static eg_status new_cache(const struct log_settings *settings, int64_t layers, eg_kv_cache **made)
{
    eg_kv_cache *cache =
        allocate_zeroed(1, sizeof *cache + 2 * (size_t)layers * sizeof *cache->logs);
    if (!cache)
        return EG_OUT_OF_MEMORY;
    cache->settings = *settings;
    cache->layers = layers;
    device_retain(settings->device);
    *made = cache;
    return EG_OK;
}

eg_status eg_kv_cache_new(eg_device *device, int64_t layers, eg_type type, int64_t capacity,
                          eg_kv_cache **cache)
{
    enum { MOST_LAYERS = 1 << 16 };
    if (!cache)
        return FAIL(EG_INVALID_ARGUMENT, "kv_cache_new: cache is NULL");
    *cache = NULL;
    if (!device)
        return FAIL(EG_INVALID_ARGUMENT, "kv_cache_new: device is NULL");
    if (layers < 1 || layers > MOST_LAYERS)
        return FAIL(EG_INVALID_ARGUMENT,
                    "kv_cache_new: layers is %" PRId64 ", but must be from 1 to %d", layers,
                    MOST_LAYERS);
    if (capacity < 0)
        return FAIL(EG_INVALID_ARGUMENT,
                    "kv_cache_new: capacity is %" PRId64 ", but must not be negative", capacity);
    eg_status status = check_stored_type(type);
    if (status == EG_OK)
        status = new_cache(&(struct log_settings){device, type, capacity, NULL}, layers, cache);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "kv_cache_new");
}

void eg_kv_cache_free(eg_kv_cache *cache)
{
    if (!cache || cache->planned_in || cache->plans-- > 0)
        return;
    ledger_release(cache->ledger);
    for (int64_t i = 0; i < 2 * cache->layers; i++)
        log_free(&cache->settings, &cache->logs[i]);
    eg_device_close(cache->settings.device);
    free(cache);
}

int64_t eg_kv_cache_length(eg_kv_cache *cache)
{
    if (!cache)
        return 0;
    (void)ledger_settle(cache->ledger);
    int64_t shortest = INT64_MAX;
    for (int64_t i = 0; i < 2 * cache->layers; i++) {
        const int64_t length = log_settle(&cache->settings, &cache->logs[i]);
        shortest = length < shortest ? length : shortest;
    }
    return shortest;
}

static eg_status settle_for_change(eg_kv_cache *cache)
{
    return cache->planned_in ? FAIL(EG_INVALID_ARGUMENT, "the cache is a plan's stand-in")
                             : ledger_settle(cache->ledger);
}

eg_status eg_kv_cache_cut(eg_kv_cache *cache, int64_t length)
{
    if (!cache)
        return FAIL(EG_INVALID_ARGUMENT, "kv_cache_cut: cache is NULL");
    const eg_status status = settle_for_change(cache);
    if (status != EG_OK)
        return FAIL_IN(status, "kv_cache_cut");
    const int64_t held = eg_kv_cache_length(cache);
    if (length < 0 || length > held)
        return FAIL(EG_INVALID_ARGUMENT,
                    "kv_cache_cut: length is %" PRId64 ", but the cache holds %" PRId64 " tokens",
                    length, held);
    for (int64_t i = 0; i < 2 * cache->layers; i++)
        log_cut(&cache->settings, &cache->logs[i], length);
    return EG_OK;
}

eg_status eg_kv_cache_branch(eg_kv_cache *cache, eg_kv_cache **branch)
{
    if (!branch)
        return FAIL(EG_INVALID_ARGUMENT, "kv_cache_branch: branch is NULL");
    *branch = NULL;
    if (!cache)
        return FAIL(EG_INVALID_ARGUMENT, "kv_cache_branch: cache is NULL");
    eg_kv_cache *copy = NULL;
    eg_status status = settle_for_change(cache);
    if (status == EG_OK)
        status = new_cache(&cache->settings, cache->layers, &copy);
    for (int64_t i = 0; status == EG_OK && i < 2 * cache->layers; i++) {
        (void)log_settle(&cache->settings, &cache->logs[i]);
        status = log_copy(&copy->logs[i], &cache->logs[i]);
    }
    if (status != EG_OK) {
        eg_kv_cache_free(copy);
        return FAIL_IN(status, "kv_cache_branch");
    }
    *branch = copy;
    return EG_OK;
}
