/* The configuration file, checked and with its defaults filled in. docs/configuration.md describes
 * each key. Absent texts are NULL and absent lists are empty. Paths on this machine are absolute;
 * paths inside the upstream's or the downstream's tree stay relative. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/model/failure.h"

struct bb_submodules_config {
    struct bb_texts skip;    /* globs of paths */
    struct bb_texts mirrors; /* the start of an address, a line end, and what replaces it */
};

/* Where the commits of the upstream, or of a dependency, come from. */
struct bb_repo_config {
    const char *repo; /* NULL where there are only wheels, or there is no upstream at all */
    const char *branch, *github, *tag;
    struct bb_texts ignore;
    struct bb_submodules_config submodules; /* only the upstream has keys for these */
};

struct bb_build_config {
    const char *run, *fetch;
    int64_t timeout_ms;
    int64_t estimate_ms; /* 0 unless given */
    struct bb_texts keep, overlay;
};

struct bb_dependency_config {
    const char *package; /* as written; compare it after bb_package_normalize */
    struct bb_repo_config source;
    struct bb_build_config build;
    struct bb_texts indexes;
};

struct bb_sibling_config {
    const char *package;
    const char *repo, *build; /* both or neither: how to rebuild it against a source build */
};

struct bb_patch_config {
    const char *file; /* in the downstream */
    const char *from; /* an upstream ref */
};

enum bb_sandbox_mode {
    BB_SANDBOX_UNSET, /* auto, but required for `github` and `serve` */
    BB_SANDBOX_AUTO,
    BB_SANDBOX_REQUIRED,
    BB_SANDBOX_OFF,
};

struct bb_steps_config {
    struct bb_texts env; /* NAME=value */
    struct bb_texts pass_env;
    enum bb_sandbox_mode sandbox;
    struct bb_texts writable, readable;
    struct bb_texts hidden; /* secrets; the commands add their own key files */
    const char *image, *engine;
    struct bb_texts engine_args;
    const char *image_id; /* no key: what `image` stood for when the job began */
};

enum bb_runner_kind {
    BB_RUNNER_LOCAL,
    BB_RUNNER_SSH,
    BB_RUNNER_SLURM,
    BB_RUNNER_WORKFLOW,
};

struct bb_workflow_config {
    const char *file;
    const char *repo, *ref; /* optional */
    struct bb_texts inputs; /* NAME=value, with {version}, {commit} and {trial} still in them */
    struct bb_texts jobs;
    bool takes_versions, takes_commits; /* which of the first two its inputs hold */
};

struct bb_runner_config {
    enum bb_runner_kind kind;
    const char *name; /* "local", the SSH address or "slurm:PARTITION", unless given */
    size_t slots;
    bool builds, tests;
    const char *address; /* [USER@]HOST[:PORT] */
    const char *key, *known_hosts;
    const char *partition;
    struct bb_texts args;
    struct bb_workflow_config workflow;
    const char *program; /* bisectbot on the remote host */
    const char *dir;     /* its work folder there */
    int64_t silence_ms;  /* how long without a heartbeat means that it is lost; 0 is the default */
};

struct bb_runner_configs {
    struct bb_runner_config *items;
    size_t len, cap;
};

struct bb_variant {
    const char *name;
    struct bb_texts jobs;
    const struct bb_config *config; /* the file with this variant laid over it */
};

struct bb_config {
    const char *path;    /* of the file itself */
    const char *variant; /* the name of the one that was laid over the file, or NULL */
    BB_VEC(struct bb_variant) variants;
    struct bb_repo_config upstream;
    struct {
        struct bb_texts files;
        const char *pattern, *pull_request_file;
    } pin;
    struct {
        struct bb_texts indexes;
        const char *package; /* NULL without a `wheels` section, or without an upstream */
        BB_VEC(struct bb_sibling_config) siblings;
        struct bb_texts platforms;
    } wheels;
    struct bb_build_config build;
    BB_VEC(struct bb_dependency_config) dependencies;
    struct bb_texts metadata_hosts;
    struct {
        const char *python;
        struct bb_texts requirements;
        const char *prepare, *setup, *run;
        int64_t setup_timeout_ms, timeout_ms;
        bool source;
        const char *path;
        struct bb_texts keep;
        BB_VEC(struct bb_patch_config) patches;
    } test;
    struct bb_steps_config steps;
    struct bb_runner_configs runners; /* never empty */
    struct {
        /* Only workflows test. They get each candidate themselves, so nothing is fetched or built,
         * and build.run, build.overlay and test.source have been cleared. */
        bool alone;
        bool take_versions, take_commits; /* one of them does */
    } workflows;
    struct {
        int64_t time_ms; /* 0 means no limit */
        int64_t builds;  /* -1 means no limit */
        double confidence;
    } budget;
    struct {
        struct bb_texts workflows, jobs, log_hosts;
        int64_t issue;
    } github;
    struct {
        const char *update;
    } roll;
    struct {
        struct bb_log_patterns patterns;
    } log;
    struct {
        int64_t max_bytes;
    } cache;
};

/* Where a downstream may keep the file, the preferred place first. */
extern const char *const bb_config_names[4];

/* Finds the file in `dir`: bisectbot.yml, then .github/bisectbot.yml, then the same with .yaml.
 * NULL if there is none. */
const char *bb_config_find(struct bb_arena *arena, const char *dir);

/* Relative paths start at `dir`, the downstream. */
int bb_config_load(struct bb_arena *arena, const char *path, const char *dir,
                   struct bb_config *config, struct bb_error *err);
/* The same for text that is already in memory; `path` only names it in messages. */
int bb_config_parse(struct bb_arena *arena, const char *path, const char *text, size_t len,
                    const char *dir, struct bb_config *config, struct bb_error *err);

/* Whether a CI job's name equals or matches one of the patterns. */
bool bb_config_job_matches(const struct bb_texts *patterns, const char *job);
/* The configuration of the first variant whose `jobs` match, or else `config` itself. */
const struct bb_config *bb_config_for_job(const struct bb_config *config, const char *job);
/* Points `*config` at its variant of this name. An unknown name is a usage error. */
int bb_config_choose_variant(struct bb_arena *arena, const char *name,
                             const struct bb_config **config, struct bb_error *err);

/* The JSON Schema of the file, for editors. */
const char *bb_config_schema(struct bb_arena *arena);
