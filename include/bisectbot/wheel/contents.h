/* What a wheel says about itself. Its code is read and never run. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/base/text.h"

struct bb_wheel_info {
    const char *package;      /* normalized */
    const char *version;      /* as METADATA has it */
    const char *commit;       /* 7 to 64 lower-case hex digits; NULL if it records none */
    const char *repository;   /* the https address that METADATA gives for its source, or NULL */
    struct bb_texts imports;  /* top-level names, the likeliest to be the main one first */
    struct bb_texts requires; /* each Requires-Dist, for bb_requirement_parse */
};

/* Refuses a wheel that is damaged, is past the limits, or has a member outside its folder. */
int bb_wheel_read(struct bb_arena *arena, const char *path, struct bb_wheel_info *info,
                  struct bb_error *err);

/* The wheel's _GLIBCXX_USE_CXX11_ABI, 0 or 1, or -1 if it does not show. This may take seconds. */
int bb_wheel_cxx11_abi(const char *path);
