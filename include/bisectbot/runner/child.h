/* What `bisectbot worker` does. The pool starts one for each slot:
 *
 *     pool -> worker                          on this machine
 *     pool -> relay -> srun -> worker         on a cluster
 *     pool -> relay -> SSH client -> worker   on a host
 *     pool -> dispatcher -> GitHub's API      in a workflow
 *
 * They speak in the frames of protocol/frame.h. The relay moves inputs and products, so that to the
 * pool every worker looks local: source as git packs of what the machine lacks, and files by their
 * hash, once. Only a result frame decides a trial, never an exit status of SSH or Slurm. */
#pragma once

#include "bisectbot/base/error.h"

struct bb_ssh_options {
    const char *address;           /* [USER@]HOST[:PORT] */
    const char *key, *known_hosts; /* optional */
    const char *command;
};

/* Serves the frames on the standard input and output, as a worker or as a relay, until they end.
 * Problems are reported there too. */
int bb_child_serve(struct bb_error *err);
/* Joins the standard streams to a command on another host. A failure to connect is reported as a
 * frame, and a later one is an error. */
int bb_child_ssh(const struct bb_ssh_options *options, struct bb_error *err);
