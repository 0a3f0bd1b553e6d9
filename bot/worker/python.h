/* The virtual environments of builds and tests, which the Python in helper/ keeps. */
#pragma once

#include "work.h"

struct bb_venv {
    const char *name;       /* its folder in the slot */
    const char *dir;        /* where steps will import from */
    struct bb_texts wheels; /* as bb_stage names them */
    bool for_tests;         /* it holds test.requirements */
    bool inherits;          /* it shows the interpreter's own packages too */
    const char *mark;       /* set here: it changes when what test.prepare installed does */
};

/* Fills in the slot's `python` and writes that helper out, once. */
int bb_python_find(struct bb_slot *slot, struct bb_error *err);

/* A candidate that cannot be installed ends the work. */
int bb_venv_sync(struct bb_work *work, struct bb_venv *venv, struct bb_error *err);
/* Keeps what steps have installed so far for the candidates to come. */
int bb_venv_adopt(const struct bb_work *work, struct bb_venv *venv, struct bb_error *err);
/* Fails if the packages that import are no longer the candidate's. `step` names who is to blame. */
int bb_venv_verify(const struct bb_work *work, const struct bb_venv *venv, const char *step,
                   struct bb_error *err);
/* Changes whenever a package is installed or removed, and costs next to nothing. */
int64_t bb_venv_changed_ns(const struct bb_slot *slot, const struct bb_venv *venv);
void bb_venv_activate(const struct bb_slot *slot, const struct bb_venv *venv, struct bb_texts *env);
