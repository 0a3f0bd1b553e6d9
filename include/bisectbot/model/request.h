/* What a runner is asked to do: one build, or one run of the tests. Absent texts are NULL. */
#pragma once

#include "bisectbot/base/text.h"
#include "bisectbot/model/edit.h"
#include "bisectbot/model/trial.h"

/* A commit in a repository on this machine. Submodules come from the addresses that it names. */
struct bb_source {
    const char *git_dir;
    const char *commit; /* a full id; no ref need point to it */
    const char *url;    /* where relative submodule addresses start; optional */
};

enum bb_request_kind {
    BB_REQUEST_BUILD,
    BB_REQUEST_TEST,
};

/* A workflow is told only a version and a commit, so it can test only what they name in full: not
 * an overlay or a patch, nor a candidate with other siblings, packages or downstream. */
enum bb_naming {
    BB_UNNAMED,
    BB_NAMED_BY_VERSION, /* a published wheel */
    BB_NAMED_BY_COMMIT,
};

struct bb_request {
    enum bb_request_kind kind;
    const char *commit;  /* BISECT_COMMIT; default: the upstream's commit */
    const char *version; /* BISECT_VERSION */
    /* A clean test starts from what test.prepare left, and sees nothing that a trial wrote since. A
     * clean build starts with no kept folders and an empty home, and leaves its own for the next.
     */
    bool clean;

    /* What a build builds. For a test it is optional, and becomes BISECT_SOURCE. */
    struct bb_source upstream;
    /* The candidate's files, which a step finds in BISECT_ARTIFACTS. Those that are wheels are
     * installed, as are the siblings' wheels. A sibling's build gives the upstream's wheel here. */
    struct bb_artifacts artifacts, siblings;
    /* Files to lay over those wheels, as wheel/overlay.h packs them, each named like its wheel. */
    struct bb_artifacts overlays;

    struct {
        const char *sibling;  /* the package, when `upstream` is a sibling's repository */
        const char *script;   /* default: build.run, or build.fetch */
        struct bb_texts keep; /* a sibling's, in place of build.keep */
        int64_t timeout_ms;   /* default: build.timeout */
        /* Get a ready-made build of `commit`, with no `upstream`. The script runs in a copy of
         * test.downstream, if that is given. BB_ENDED_UNTESTABLE means that there is none. */
        bool fetch;
        /* Equal for builds that may stand in for each other; optional. A slot whose last work was
         * such a build, and passed, answers with its products. */
        const char *key;
    } build;

    struct {
        struct bb_source downstream;
        BB_VEC(struct bb_tree_edit) edits;
        struct bb_texts patches; /* paths in the downstream, applied after the edits */
        const char *submodule;   /* a path in the downstream where the upstream is checked out */
        struct bb_texts tests;   /* BISECT_TESTS; ids that a shell would misread are dropped */
        /* NAME==VERSION, each in place of what test.requirements says of that package. Like a line
         * of those, a pin gives way to a conflicting requirement of the request's wheels. */
        struct bb_texts pins;
        const char *job; /* with another one, unpinned packages are resolved again; or NULL */
        /* Run build.run in BISECT_SOURCE first, unless that tree holds this commit's build, and
         * take its products as the artifacts. The result's `built` says whether it ran. */
        bool build_source;
        bool clean_build;     /* that build always runs, and is clean; `clean` alone keeps it */
        bool collect_changes; /* fill the result's `changes` if roll.update changed anything */
        /* Set by bb_pool_shell: a shell runs in place of test.run, on a terminal of that TERM and
         * TERM_SIZE if they are given. */
        bool shell;
        struct bb_texts terminal;
        bool trace; /* fill the result's `trace`. The run is slower, and is never evidence. */
    } test;

    /* For workflows, whose runs outlive this process. */
    struct {
        const char *key; /* unique for a trial and its repeat, and the same after a restart */
        enum bb_naming named;
        bool fresh; /* a run of that key that has ended already will not do */
    } dispatch;

    const char *runner;       /* only the runner of this name will do */
    const char *avoid_runner; /* any other, if there is one */
};
