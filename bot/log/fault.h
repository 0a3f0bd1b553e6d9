/* Faults of the machine or the network, as any program's log may show them. */
#pragma once

#include "bisectbot/log/fault.h"
#include "draft.h"
#include "keywords.h"
#include "patterns.h"

void bb_fault_add_keywords(struct bb_keywords *keywords, size_t owner);
enum bb_machine_fault bb_fault_in(struct bb_patterns *patterns, const char *text);
void bb_fault_describe(enum bb_machine_fault fault, struct bb_draft *draft);
