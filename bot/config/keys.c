#include "keys.h"

#define IN_CONFIG(field) offsetof(struct bb_config, field)
#define IN_BUILD(field) offsetof(struct bb_build_config, field)
#define IN_DEPENDENCY(field) offsetof(struct bb_dependency_config, field)
#define IN_RUNNER(field) offsetof(struct bb_runner_config, field)
#define KEY(key_name, key_type, key_offset, ...)                                                   \
    {                                                                                              \
        .name = key_name, .type = &bb_key_##key_type, .offset = key_offset, .help = __VA_ARGS__    \
    }

static void *add_sibling(struct bb_arena *arena, void *record)
{
    struct bb_config *config = record;
    BB_PUSH(arena, &config->wheels.siblings, (struct bb_sibling_config){0});
    return &config->wheels.siblings.items[config->wheels.siblings.len - 1];
}

static void *add_dependency(struct bb_arena *arena, void *record)
{
    struct bb_config *config = record;
    BB_PUSH(arena, &config->dependencies, (struct bb_dependency_config){0});
    return &config->dependencies.items[config->dependencies.len - 1];
}

static void *add_patch(struct bb_arena *arena, void *record)
{
    struct bb_config *config = record;
    BB_PUSH(arena, &config->test.patches, (struct bb_patch_config){0});
    return &config->test.patches.items[config->test.patches.len - 1];
}

static void *add_runner(struct bb_arena *arena, void *record)
{
    struct bb_config *config = record;
    BB_PUSH(arena, &config->runners, (struct bb_runner_config){.builds = true, .tests = true});
    return &config->runners.items[config->runners.len - 1];
}

static void *add_pattern(struct bb_arena *arena, void *record)
{
    struct bb_config *config = record;
    BB_PUSH(arena, &config->log.patterns, (struct bb_log_pattern){0});
    return &config->log.patterns.items[config->log.patterns.len - 1];
}

static void *add_variant(struct bb_arena *arena, void *record)
{
    struct bb_config *config = record;
    BB_PUSH(arena, &config->variants, (struct bb_variant){0});
    return &config->variants.items[config->variants.len - 1];
}

static const struct bb_key submodules[] = {
    KEY("skip", texts, IN_CONFIG(upstream.submodules.skip),
        "patterns of the paths of submodules that are never fetched", .form = bb_form_glob),
    KEY("mirrors", mirrors, IN_CONFIG(upstream.submodules.mirrors),
        "a map from the start of a submodule's address to its replacement",
        .form = bb_form_location),
    {0},
};

static const struct bb_key upstream[] = {
    KEY("repo", text, IN_CONFIG(upstream.repo), "the upstream's URL, ssh address or path",
        .form = bb_form_location),
    KEY("branch", text, IN_CONFIG(upstream.branch),
        "the branch to search; default: the remote's HEAD", .form = bb_form_word),
    KEY("github", text, IN_CONFIG(upstream.github),
        "OWNER/NAME, for links and pull requests; default: from repo", .form = bb_form_repo),
    KEY("tag", text, IN_CONFIG(upstream.tag),
        "a release's tag, for wheels that name no commit; default: v{version}, then {version}",
        .form = bb_form_tag),
    KEY("ignore", texts, IN_CONFIG(upstream.ignore),
        "patterns of paths that cannot change the result", .form = bb_form_glob),
    KEY("submodules", section, 0, "which submodules to fetch, and from where", .keys = submodules),
    {0},
};

static const struct bb_key pin[] = {
    KEY("file", texts, IN_CONFIG(pin.files),
        "the files or the submodule that hold the pin, siblings' pins included",
        .form = bb_form_inside),
    KEY("pattern", text, IN_CONFIG(pin.pattern),
        "a regular expression whose group is the pin, where its format is not recognised",
        .form = bb_form_capture),
    KEY("pull_request_file", text, IN_CONFIG(pin.pull_request_file),
        "where a downstream pull request names the upstream one that it needs",
        .form = bb_form_inside),
    {0},
};

static const struct bb_key sibling[] = {
    KEY("package", text, offsetof(struct bb_sibling_config, package),
        "the sibling's name on the index", .required = true, .form = bb_form_package),
    KEY("repo", text, offsetof(struct bb_sibling_config, repo),
        "its repository, to rebuild it against a source build", .form = bb_form_location),
    KEY("build", script, offsetof(struct bb_sibling_config, build),
        "the script that builds its wheel into $BISECT_OUT"),
    {0},
};

static const struct bb_key wheels[] = {
    KEY("index", texts, IN_CONFIG(wheels.indexes),
        "URLs or folders of wheels; default: the committed pin file's, then pip's",
        .form = bb_form_location),
    KEY("package", text, IN_CONFIG(wheels.package),
        "the upstream's name on the index; default: its repository's name",
        .form = bb_form_package),
    KEY("siblings", records, 0, "wheels that must match the upstream's", .keys = sibling,
        .add_record = add_sibling, .finish = bb_finish_sibling),
    KEY("platforms", texts, IN_CONFIG(wheels.platforms),
        "roll only to versions published for all of these", .form = bb_form_word),
    {0},
};

static const struct bb_key build[] = {
    KEY("run", script, IN_BUILD(run), "the script that builds the project into $BISECT_OUT"),
    KEY("fetch", script, IN_BUILD(fetch),
        "a script that puts a ready-made build of $BISECT_COMMIT in $BISECT_OUT, or exits with "
        "125"),
    KEY("timeout", duration, IN_BUILD(timeout_ms), "how long one build may take", .fallback = "3h"),
    KEY("estimate", duration, IN_BUILD(estimate_ms),
        "what a build costs; default: as measured, and 1h until then"),
    KEY("keep", texts, IN_BUILD(keep), "untracked paths that survive between builds",
        .form = bb_form_inside),
    KEY("overlay", texts, IN_BUILD(overlay), "patterns of files that go into the wheel unchanged",
        .form = bb_form_glob),
    {0},
};

static const struct bb_key dependency[] = {
    KEY("package", text, IN_DEPENDENCY(package), "its name on the index", .required = true,
        .form = bb_form_package),
    KEY("repo", text, IN_DEPENDENCY(source.repo), "its URL, ssh address or path",
        .form = bb_form_location),
    KEY("branch", text, IN_DEPENDENCY(source.branch),
        "the branch to search; default: the remote's HEAD", .form = bb_form_word),
    KEY("tag", text, IN_DEPENDENCY(source.tag),
        "a release's tag, for wheels that name no commit; default: v{version}, then {version}",
        .form = bb_form_tag),
    KEY("ignore", texts, IN_DEPENDENCY(source.ignore),
        "patterns of paths that cannot change the result", .form = bb_form_glob),
    KEY("index", texts, IN_DEPENDENCY(indexes),
        "URLs or folders of its wheels; default: the upstream's and pip's",
        .form = bb_form_location),
    KEY("build", section, IN_DEPENDENCY(build), "how to build it from source", .keys = build),
    {0},
};

static const struct bb_key patch[] = {
    KEY("file", text, offsetof(struct bb_patch_config, file), "a patch, kept in the downstream",
        .required = true, .form = bb_form_inside),
    KEY("from", text, offsetof(struct bb_patch_config, from),
        "the upstream commit from which it is needed", .required = true, .form = bb_form_word),
    {0},
};

static const struct bb_key test[] = {
    KEY("python", text, IN_CONFIG(test.python), "the interpreter, as a name on PATH or a path",
        .fallback = "python3", .form = bb_form_program),
    KEY("requirements", texts, IN_CONFIG(test.requirements),
        "requirements or files of them, installed once, without the upstream"),
    KEY("prepare", script, IN_CONFIG(test.prepare),
        "runs once for each downstream commit: work that does not depend on the upstream"),
    KEY("setup", script, IN_CONFIG(test.setup),
        "runs once for each candidate: builds the downstream"),
    KEY("setup_timeout", duration, IN_CONFIG(test.setup_timeout_ms),
        "for prepare and setup; running out means that the candidate cannot be tested",
        .fallback = "3h"),
    KEY("run", script, IN_CONFIG(test.run),
        "the tests: exit 0 passes, 125 cannot be tested, anything else fails"),
    KEY("timeout", duration, IN_CONFIG(test.timeout_ms), "for run; running out is a failure",
        .fallback = "30m"),
    KEY("source", bool, IN_CONFIG(test.source),
        "whether the tests need the upstream's built tree, so that every candidate is built"),
    KEY("path", text, IN_CONFIG(test.path), "with source: where in that tree the downstream goes",
        .form = bb_form_inside),
    KEY("keep", texts, IN_CONFIG(test.keep), "untracked paths that survive between candidates",
        .form = bb_form_inside),
    KEY("patches", records, 0, "patches for candidates that contain a given commit", .keys = patch,
        .add_record = add_patch),
    {0},
};

static const struct bb_key steps[] = {
    KEY("env", env, IN_CONFIG(steps.env), "variables to set for every step"),
    KEY("pass_env", texts, IN_CONFIG(steps.pass_env),
        "variables to pass on from the runner's environment", .form = bb_form_variable),
    KEY("sandbox", sandbox, IN_CONFIG(steps.sandbox),
        "auto, required or off; default: auto, but required for github and serve"),
    KEY("writable", texts, IN_CONFIG(steps.writable),
        "folders that steps may write to, beside their own", .form = bb_form_path),
    KEY("readable", texts, IN_CONFIG(steps.readable),
        "paths that steps may read, though the sandbox would hide them", .form = bb_form_path),
    KEY("hidden", texts, IN_CONFIG(steps.hidden),
        "further files and folders that steps must not see", .form = bb_form_path),
    KEY("image", text, IN_CONFIG(steps.image), "the container image that every step runs in",
        .form = bb_form_word),
    KEY("engine", text, IN_CONFIG(steps.engine),
        "podman or docker, or the path of one; default: whichever is on PATH",
        .form = bb_form_engine),
    KEY("engine_args", texts, IN_CONFIG(steps.engine_args),
        "further arguments for the engine's `run`, such as --gpus=all", .form = bb_form_argument),
    {0},
};

static const struct bb_key no_keys[] = {{0}};

static const struct bb_key slurm[] = {
    KEY("partition", text, IN_RUNNER(partition), "the partition to ask for", .form = bb_form_word),
    KEY("args", texts, IN_RUNNER(args), "further arguments for srun"),
    {0},
};

static const struct bb_key workflow[] = {
    KEY("file", text, IN_RUNNER(workflow.file), "its file in .github/workflows",
        .form = bb_form_word),
    KEY("inputs", inputs, IN_RUNNER(workflow.inputs),
        "its inputs, in which {trial} and either {version} or {commit} must appear"),
    KEY("jobs", texts, IN_RUNNER(workflow.jobs),
        "patterns of the jobs that decide a trial; default: every job"),
    KEY("repo", text, IN_RUNNER(workflow.repo), "its repository; default: the downstream",
        .form = bb_form_repo),
    KEY("ref", text, IN_RUNNER(workflow.ref),
        "the branch or tag to run; default: the failed run's branch, else the default branch",
        .form = bb_form_word),
    {0},
};

static const struct bb_key runner[] = {
    KEY("local", section, 0, "run on this machine", .keys = no_keys),
    KEY("ssh", text, IN_RUNNER(address), "run on [USER@]HOST[:PORT]", .form = bb_form_word),
    KEY("slurm", section, 0, "run through srun", .keys = slurm),
    KEY("workflow", section, 0, "test by dispatching a GitHub Actions workflow", .keys = workflow),
    KEY("name", text, IN_RUNNER(name),
        "its name in reports; default: local, the address, slurm:PARTITION or workflow:FILE"),
    KEY("slots", slots, IN_RUNNER(slots), "how many trials it runs at once", .fallback = "1"),
    KEY("steps", runner_steps, 0, "build, test or both; default: both"),
    KEY("key", text, IN_RUNNER(key), "with ssh: the private key", .form = bb_form_path),
    KEY("known_hosts", text, IN_RUNNER(known_hosts),
        "with ssh: the file of host keys; default: ~/.ssh/known_hosts", .form = bb_form_path),
    KEY("program", text, IN_RUNNER(program), "where bisectbot is on that machine"),
    KEY("dir", text, IN_RUNNER(dir), "the work folder on that machine"),
    KEY("silence", duration, IN_RUNNER(silence_ms),
        "how long without a heartbeat means that it is lost; default: 5m"),
    {0},
};

static const struct bb_key budget[] = {
    KEY("time", duration, IN_CONFIG(budget.time_ms), "stop after this long; default: no limit"),
    KEY("builds", count, IN_CONFIG(budget.builds),
        "stop after this many builds; default: no limit"),
    KEY("confidence", confidence, IN_CONFIG(budget.confidence),
        "how sure to be before naming a culprit", .fallback = "0.999"),
    {0},
};

static const struct bb_key github[] = {
    KEY("workflows", texts, IN_CONFIG(github.workflows),
        "the workflow files whose failures start a bisection"),
    KEY("jobs", texts, IN_CONFIG(github.jobs),
        "patterns of the jobs whose logs are read; default: every failed job"),
    KEY("log_hosts", texts, IN_CONFIG(github.log_hosts),
        "the hosts that /bisect log=URL may read from", .form = bb_form_host),
    KEY("issue", count, IN_CONFIG(github.issue),
        "where to post; default: the run's pull request, else a tracking issue"),
    {0},
};

static const struct bb_key roll[] = {
    KEY("update", script, IN_CONFIG(roll.update),
        "regenerates files that follow the pin; runs after test.setup in every trial"),
    {0},
};

static const struct bb_key pattern[] = {
    KEY("match", text, offsetof(struct bb_log_pattern, match),
        "a regular expression, tried on each line", .required = true, .form = bb_form_pattern),
    KEY("kind", failure_kind, offsetof(struct bb_log_pattern, kind),
        "the kind of failure that such a line shows"),
    KEY("ignore", bool, offsetof(struct bb_log_pattern, ignore), "whether such a line is harmless"),
    {0},
};

static const struct bb_key logs[] = {
    KEY("patterns", records, 0, "failure formats of your own, and lines to ignore", .keys = pattern,
        .add_record = add_pattern),
    {0},
};

static const struct bb_key cache[] = {
    KEY("max_size", size, IN_CONFIG(cache.max_bytes), "how much of wheels and builds to keep",
        .fallback = "20G"),
    {0},
};

static const struct bb_key variant[] = {
    KEY("name", text, offsetof(struct bb_variant, name), "its name, for --variant and in reports",
        .required = true, .form = bb_form_word),
    KEY("jobs", texts, offsetof(struct bb_variant, jobs),
        "patterns of the CI jobs whose failures it is for"),
    {0},
};

static const struct bb_key sections[] = {
    KEY("upstream", section, 0, "the project that is pinned", .keys = upstream),
    KEY("pin", section, 0, "where the downstream pins it", .keys = pin),
    KEY("wheels", section, 0, "its published wheels", .keys = wheels),
    KEY("build", section, IN_CONFIG(build), "how to build it from source", .keys = build),
    KEY("dependencies", records, 0, "other packages whose commits can be searched too",
        .keys = dependency, .add_record = add_dependency, .finish = bb_finish_dependency),
    KEY("metadata_hosts", texts, IN_CONFIG(metadata_hosts),
        "the hosts whose repositories may be read when only a wheel's metadata names them",
        .form = bb_form_host),
    KEY("test", section, 0, "how to test the downstream against a candidate", .keys = test),
    KEY("steps", section, 0, "the environment of builds and tests", .keys = steps),
    KEY("runners", records, 0, "where builds and tests run; default: on this machine",
        .keys = runner, .add_record = add_runner, .finish = bb_finish_runner),
    KEY("budget", section, 0, "when to stop", .keys = budget),
    KEY("github", section, 0, "what starts the bot, and where it posts", .keys = github),
    KEY("roll", section, 0, "how the pin is moved", .keys = roll),
    KEY("log", section, 0, "how logs are read", .keys = logs),
    KEY("cache", section, 0, "the cache in the state folder", .keys = cache),
    KEY("variants", records, 0, "the first whose jobs match the failed job is laid over the rest",
        .keys = variant, .add_record = add_variant, .holds_sections = true),
    {0},
};

const struct bb_key bb_config_root = KEY("", section, 0, "The configuration of bisectbot",
                                         .keys = sections, .finish = bb_finish_config);
