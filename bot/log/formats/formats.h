/* The formats' tables. Each ends with a zeroed row. */
#pragma once

#include "../record.h"

extern const struct bb_format bb_step_formats[], bb_pytest_formats[], bb_runner_formats[],
    bb_python_formats[], bb_crash_formats[], bb_build_formats[], bb_install_formats[],
    bb_version_formats[], bb_fault_formats[];

/* Ends a step that no line calls failed, as at the end of a file. */
void bb_steps_end_step(struct bb_scan *scan);

/* A verbose runner names a test before it runs it. This is the test that the current line starts,
 * or one as far up as `earliest`; or NULL. The draft then begins with that line. */
const char *bb_running_test(struct bb_scan *scan, int earliest, struct bb_draft *draft);
