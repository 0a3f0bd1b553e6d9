/* From a draft to a failure. */
#pragma once

#include "scan.h"

/* Makes a failure of the draft, or adds its test to the one with its signature. NULL if the user
 * ignores it or the ledger is full. */
struct bb_entry *bb_record(struct bb_scan *scan, struct bb_draft *draft);
/* Only makes the failure. */
void bb_record_describe(struct bb_scan *scan, struct bb_draft *draft, struct bb_arena *arena,
                        struct bb_failure *failure);

/* A format's reader for an error that is one line and what is indented under it, or what follows
 * up to the format's `end`. Group 1, if it is set, is the message. */
int bb_record_plain_error(struct bb_scan *scan);
