/* Reads a wheel where it is, with range requests: its directory, and the few members wanted. */
#pragma once

#include "sighting.h"

/* `url` is where the sighting was made, past any redirect. Any failure leaves a whole download to
 * try. `*fetched_bytes` grows either way. */
int bb_remote_read(struct bb_catalog *catalog, const char *url, const struct bb_sighting *sighting,
                   struct bb_wheel_info *info, int64_t *fetched_bytes, struct bb_error *err);
