/* Picks the root cause. A log is full of errors that did no harm, so what counts is less what an
 * error says than what the job did next. */
#pragma once

#include "bisectbot/log/reader.h"
#include "ledger.h"

/* Sorts the entries into the reading's lists. */
void bb_rank_errors(const struct bb_ledger *ledger, struct bb_arena *arena,
                    struct bb_reading *reading);
