/* The fixture with host.py serving its folder `www`, and wheels to put there. */
#pragma once

#include "support.h"

#include "bisectbot/model/event.h"

struct host {
    struct fixture *fixture;
    const char *url, *other_url; /* two origins for the same files */
    struct bb_process *process;
    struct bb_buf greeting;
    bool ready;
    /* What the sink has heard. */
    struct bb_sink sink;
    struct bb_buf said;
    struct bb_event last_transfer;
};

int host_setup(void **state);
int host_teardown(void **state);

/* The test finds its `struct host` in `*state`. */
#define host_test(test) cmocka_unit_test_setup_teardown(test, host_setup, host_teardown)

/* Starts it again, with https on its first origin. */
void host_use_certificate(struct host *host, const char *path);

const char *host_url(struct host *host, const char *path);
void host_put(struct host *host, const char *path, const char *text);
/* Orders faults, one a line, for the next requests of a path. */
void host_fault(struct host *host, const char *path, const char *actions);
/* The requests since the last call, a line each: METHOD PATH RANGE. */
const char *host_requests(struct host *host);

/* Runs Python in the fixture's folder with the functions of wheels.py; returns its output. */
const char *fixture_wheels(struct fixture *fixture, const char *code);
