/* What a commit's subject and paths say about its power to break a test. */
#pragma once

#include <stdbool.h>

/* A sweep, such as a reformatting, touches much and seldom matters. What it matches is worth
 * this much. */
#define BB_SWEEP_WORTH 0.4
bool bb_message_is_sweep(const char *message);
bool bb_path_is_test(const char *path);
/* Not a test, an example or a document. */
bool bb_path_is_shipped(const char *path);
/* Shipped source that is compiled, and so shows in no trace. */
bool bb_path_is_compiled(const char *path);
