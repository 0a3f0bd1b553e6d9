/* The keys by which a later job knows a report's comment again. Each is NULL if the report does not
 * have what it is made from. */
#pragma once

#include "bisectbot/model/report.h"

/* A key whose value is a short digest of the parts. */
const char *bb_key_of_parts(struct bb_arena *arena, const char *name, const struct bb_texts *parts);

const char *bb_key_of_job(struct bb_arena *arena, const struct bb_report *report);
/* The same ends and the same first failure. */
const char *bb_key_of_range(struct bb_arena *arena, const struct bb_report *report);
/* The same first failure, whatever the ends. */
const char *bb_key_of_failure(struct bb_arena *arena, const struct bb_report *report);
/* The same causes and culprits, whatever the ends. */
const char *bb_key_of_findings(struct bb_arena *arena, const struct bb_report *report);

/* Those of the above that there are. */
struct bb_texts bb_keys_of_report(struct bb_arena *arena, const struct bb_report *report);
