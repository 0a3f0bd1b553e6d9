/* A process's last words, and the stack that it or its runtime printed. */
#pragma once

#include "scan.h"

/* Describes the first crash on these lines, if there is one. */
bool bb_crash_find(struct bb_scan *scan, int from, int last, struct bb_draft *draft);
