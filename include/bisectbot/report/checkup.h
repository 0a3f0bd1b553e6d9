/* What `doctor` found. */
#pragma once

#include "bisectbot/base/text.h"

enum bb_health {
    BB_HEALTH_OK,
    BB_HEALTH_WARNING, /* jobs run, but with less than they could have */
    BB_HEALTH_FAILED,
};

struct bb_check {
    const char *subject, *detail;
    enum bb_health health;
    const char *cure; /* or NULL */
};

struct bb_checks {
    struct bb_check *items;
    size_t len, cap;
};

size_t bb_checks_count(const struct bb_checks *checks, enum bb_health health);
/* What was found, and below it the cure. */
const char *bb_check_terminal(struct bb_arena *arena, const struct bb_check *check,
                              const struct bb_texts *secrets);
const char *bb_checks_json(struct bb_arena *arena, const struct bb_checks *checks);
