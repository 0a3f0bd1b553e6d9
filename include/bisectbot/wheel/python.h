/* The interpreter that the tests run under, as it describes itself. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/base/text.h"
#include "bisectbot/os/loop.h"

struct bb_python {
    const char *executable; /* absolute, and past any shim */
    const char *version;    /* 3.12.3 */
    const char *identity;   /* for keys: differs between interpreters that could differ in a test */
    struct bb_texts tags;   /* PYTHON-ABI-PLATFORM, the most preferred first */
    struct bb_texts markers; /* NAME=value: what environment markers refer to */
    bool in_image;           /* then this machine's python3 answers the questions for pip below */
    bool takes_any_wheel;    /* it stands in for a workflow's, which is not known */
};

/* Runs `program` (a name on PATH, or a path that starts at `dir`; NULL for python3) once. */
int bb_python_inspect(struct bb_arena *arena, struct bb_loop *loop, const char *program,
                      const char *dir, struct bb_python *python, struct bb_error *err);

/* Reads the line that describe_python.py prints. */
bool bb_python_read(struct bb_arena *arena, const char *text, struct bb_python *python);

/* What pip would use, its built-in default included. */
struct bb_pip {
    struct bb_texts indexes, find_links;
    const char *certificates;
};

/* Empty where the interpreter has no working pip. Apart from the rest because pip is slow to
 * load. */
struct bb_pip bb_python_ask_pip(struct bb_arena *arena, struct bb_loop *loop,
                                const struct bb_python *python, const char *dir);

/* The environment markers that have been evaluated for one interpreter. A zeroed one is empty. */
struct bb_markers {
    struct bb_map holds;
};

/* Evaluates those of `texts` that are new, all in one run of pip's `packaging`. NULLs are passed
 * over. No extra is asked for, and a marker that cannot be read is false. */
int bb_markers_evaluate(struct bb_arena *arena, struct bb_loop *loop,
                        const struct bb_python *python, const struct bb_texts *texts,
                        struct bb_markers *markers, struct bb_error *err);
/* `marker` has been evaluated, or is NULL, which always holds. */
bool bb_marker_holds(const struct bb_markers *markers, const char *marker);
