/* One run of `doctor`. Each bb_exam_ function that takes only the exam adds its own checks. */
#pragma once

#include "bisectbot/app/doctor.h"
#include "bisectbot/pin/pins.h"

struct bb_exam {
    struct bb_arena *arena;
    const struct bb_context *context;
    const struct bb_config *config;
    const struct bb_doctor_options *options;
    struct bb_checks *checks;
    struct bb_pin pin;
    struct bb_error err;
};

BB_PRINTF(3, 4) void bb_exam_ok(struct bb_exam *exam, const char *subject, const char *format, ...);
BB_PRINTF(5, 6)
void bb_exam_flag(struct bb_exam *exam, const char *subject, enum bb_health health,
                  const char *cure, const char *format, ...);
/* A failed check from `exam->err`. `cure` stands in where that has no hint. */
void bb_exam_fail(struct bb_exam *exam, const char *subject, const char *cure);

/* Without one, the job follows whichever package moves. */
bool bb_exam_has_upstream(const struct bb_exam *exam);

void bb_exam_steps(struct bb_exam *exam);
void bb_exam_wheels(struct bb_exam *exam);
void bb_exam_runners(struct bb_exam *exam);
void bb_exam_workflow(struct bb_exam *exam, const struct bb_runner_config *runner);
void bb_exam_token(struct bb_exam *exam);
void bb_exam_trial(struct bb_exam *exam);
void bb_exam_builds(struct bb_exam *exam);
