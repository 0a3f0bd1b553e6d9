/* What the unit tests share: cmocka, and a fixture with an arena, a loop and a scratch folder. */
#pragma once

#include "bisectbot/os/file.h"
#include "bisectbot/os/process.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct fixture {
    struct bb_arena arena;
    struct bb_error err;
    struct bb_loop *loop;
    const char *dir;
};

int fixture_setup(void **state);
int fixture_teardown(void **state);

/* The test finds its `struct fixture` in `*state`. */
#define fixture_test(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

/* Fails the test with the error's text unless the call returns 0. */
#define assert_ok(fixture, call) fixture_check(fixture, call, __FILE__, __LINE__)
void fixture_check(struct fixture *fixture, int status, const char *file, int line);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

const char *fixture_path(struct fixture *fixture, const char *name);
/* Writes a file in the scratch folder and returns its path. */
const char *fixture_write(struct fixture *fixture, const char *name, const char *text);
/* Runs a bash script, which must succeed, in the scratch folder; returns its trimmed output. */
const char *fixture_shell(struct fixture *fixture, const char *script);
