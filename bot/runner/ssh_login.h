/* From an address to a session in which the host is known and the user is logged in. */
#pragma once

#include "bisectbot/runner/child.h"

#include <libssh2.h>

struct bb_ssh {
    int socket;
    LIBSSH2_SESSION *session;
};

/* It blocks. Close the connection whatever this returns. What trying again cannot mend is a usage
 * error. */
int bb_ssh_login(struct bb_ssh *ssh, const struct bb_ssh_options *options, struct bb_error *err);
void bb_ssh_close(struct bb_ssh *ssh);
/* Adds libssh2's last error as the cause. */
int bb_ssh_explain(const struct bb_ssh *ssh, struct bb_error *err);
