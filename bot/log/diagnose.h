/* Messages that mean the same whichever format carries them: a full disk is no failed test. */
#pragma once

#include "keywords.h"
#include "scan.h"

/* Adds the keywords of those that need no format around them. */
void bb_diagnose_add_keywords(struct bb_keywords *keywords, size_t owner);
/* Where the draft's message is one of those, sets its kind, note and gist, and returns true. */
bool bb_diagnose_failure(struct bb_scan *scan, struct bb_draft *draft);

/* Makes the draft say that this signal ended a process, however the log put it. */
void bb_diagnose_signal(struct bb_draft *draft, int signal);
/* The signal that the text names or describes, or 0. */
int bb_signal_in(const char *text);
/* Sets the draft's kind and gist where the exit code stands for a fatal signal or a timeout. */
void bb_diagnose_exit(struct bb_draft *draft, size_t exit_code);
