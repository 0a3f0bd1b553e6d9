/* Faults of the machine or the network, as any program's log may show them. */
#pragma once

#include "bisectbot/log/fault.h"
#include "draft.h"
#include "patterns.h"

enum bb_machine_fault bb_fault_in(struct bb_patterns *patterns, const char *text);
void bb_fault_describe(enum bb_machine_fault fault, struct bb_draft *draft);
