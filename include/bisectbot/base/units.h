/* Durations, sizes and times, as people write and read them. */
#pragma once

#include "bisectbot/base/text.h"

/* "90m", "1h 30m", "1.5 hours", "250ms". A number needs its unit. */
bool bb_duration_parse(const char *text, int64_t *ms);
/* "20G", "500 MB", "1.5GiB", or a number of bytes. Every unit is a power of 1024. */
bool bb_size_parse(const char *text, int64_t *bytes);

/* "0.4 s", "45 s", "71 min", "3 h 5 min". */
const char *bb_duration_text(struct bb_arena *arena, double seconds);
/* "512 B", "3.4 MiB". */
const char *bb_size_text(struct bb_arena *arena, int64_t bytes);
/* "2024-03-09T12:00:00Z", from seconds since 1970; "" for a time that no calendar holds. */
const char *bb_time_text(struct bb_arena *arena, int64_t seconds);
