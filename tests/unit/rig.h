/* A pool over two small repositories. The upstream `up` has the tags `one` and `two`, whose file
 * `value` holds that number. Steps may append to the file $LOG. */
#pragma once

#include "support.h"

#include "bisectbot/runner/pool.h"

struct rig {
    struct fixture *fixture;
    struct bb_arena *arena;
    struct bb_error *err;
    struct bb_config config; /* change it before the first request, or call rig_restart */
    struct bb_pool *pool;
    struct bb_buf warnings;
};

int rig_setup(void **state);
int rig_teardown(void **state);
#define rig_case(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

struct bb_pool *rig_pool(struct rig *rig);
void rig_restart(struct rig *rig);

struct bb_request rig_build(struct rig *rig, const char *tag);
/* Without a tag it has no upstream. */
struct bb_request rig_test(struct rig *rig, const char *tag);
/* Submits and waits. An error is left in `rig->err`. */
int rig_try(struct rig *rig, const struct bb_request *request, struct bb_result *result);
/* Must give a result. */
struct bb_result rig_run(struct rig *rig, const struct bb_request *request);
/* Must pass. */
const char *rig_output(struct rig *rig, struct bb_request request);

const char *rig_blob(struct rig *rig, const char *sha256);
/* Its lines, joined by spaces. */
const char *rig_log(struct rig *rig);
/* Whether the process whose id is in this file is alive. */
bool rig_is_running(struct rig *rig, const char *pid_file);
