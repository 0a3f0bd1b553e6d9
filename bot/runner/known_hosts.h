/* OpenSSH's known_hosts. libssh2's reader takes a revoked key for a good one, knows no patterns,
 * and cannot say which key types to ask a hashed host for. */
#pragma once

#include "bisectbot/base/text.h"

/* Keys are in base64, as in the file. */
struct bb_known_host {
    struct bb_texts types, keys; /* of this host */
    struct bb_texts revoked;     /* of any host */
};

/* `name` is HOST, or [HOST]:PORT for a port other than 22. Lines that are not understood are
 * skipped. */
void bb_known_hosts_read(struct bb_arena *arena, const char *text, const char *name,
                         struct bb_known_host *host);
