/* Looks back over a step that has ended, to find why. This needs no format: it weighs each line by
 * its words, by how much ordinary output followed it, and by whether the baseline has it too. */
#pragma once

#include "scan.h"

struct bb_step_end {
    /* The likeliest cause among the lines that no format has read. Its role says how likely. */
    struct bb_draft guess;
    int tail; /* the first of the step's last lines */
    /* What the step's last words hold: */
    bool has_error, has_wrapper;
};

/* Reads the current step, up to the line before the current one. `verdict` is the message if the
 * output has none. Tells the ledger which of the step's errors were its last words. */
struct bb_step_end bb_ending_read(struct bb_scan *scan, const char *verdict);
