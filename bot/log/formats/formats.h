/* The formats' tables. Each ends with a zeroed row. */
#pragma once

#include "../scan.h"

extern const struct bb_format bb_step_formats[], bb_pytest_formats[], bb_runner_formats[],
    bb_python_formats[], bb_crash_formats[], bb_build_formats[], bb_install_formats[],
    bb_version_formats[], bb_fault_formats[];

/* Ends a step that no line calls failed, as at the end of a file. */
void bb_steps_end_step(struct bb_scan *scan);
