/* Finds how a test failed, in output that its runner only passes on. */
#pragma once

#include "scan.h"

/* Describes the error on lines `from` to `last`, and returns whether there is one. If not, the
 * draft keeps its message. */
bool bb_test_output_read(struct bb_scan *scan, int from, int last, struct bb_draft *draft);
