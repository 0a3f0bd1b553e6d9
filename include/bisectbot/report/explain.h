/* What `explain` read in a log, in each format. */
#pragma once

#include "bisectbot/log/reader.h"
#include "bisectbot/report/report.h"

struct bb_explanation {
    struct bb_reading reading;
    struct bb_drifts drifted; /* since the baseline */
};

const char *bb_explanation_json(struct bb_arena *arena, const struct bb_explanation *explanation);
const char *bb_explanation_terminal(struct bb_arena *arena,
                                    const struct bb_explanation *explanation,
                                    const struct bb_render_options *options);
const char *bb_explanation_markdown(struct bb_arena *arena,
                                    const struct bb_explanation *explanation,
                                    const struct bb_render_options *options);
