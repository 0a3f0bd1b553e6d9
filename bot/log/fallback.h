/* For output in no known format: the lines before a sign of failure, and the likeliest of them. */
#pragma once

#include "scan.h"

/* Describes the output that leads up to line `end`. Returns whether any of it looks like an error;
 * if not, the draft keeps its message. */
bool bb_fallback_before(struct bb_scan *scan, int end, struct bb_draft *draft);
/* Records the current line as a wrapper, with the output before it. */
void bb_fallback_record(struct bb_scan *scan, struct bb_draft *draft);
/* Describes how the test whose output is on lines `from` to `last` failed. */
void bb_fallback_test(struct bb_scan *scan, int from, int last, struct bb_draft *draft);
/* Whether the line is plainly an error, and not just a line with the word in it. */
bool bb_fallback_is_error(struct bb_scan *scan, int offset);
