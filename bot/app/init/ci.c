#include "ci.h"

#include "bisectbot/os/process.h"

#include <fnmatch.h>
#include <string.h>

/* What makes a job the one to copy. Each weight outranks what the lower ones can add up to in
 * practice. */
enum {
    WEIGHT_TESTS = 200,
    WEIGHT_USES_UPSTREAM = 60,
    WEIGHT_EVENT = 30,        /* it runs when the upstream moves */
    WEIGHT_HARDWARE = -20,    /* it needs an accelerator, or another processor */
    WEIGHT_UNUSABLE = -15,    /* its tests need values that only a run has */
    WEIGHT_SPECIAL_WORD = -4, /* for each in its name: "test-llama-android" tests one corner */
    WEIGHT_TEST_TOOL = 3,
    WEIGHT_PLAIN_ROW = 2,
    WEIGHT_PYTHON_IS_HERE = 1,
};

static const char special_word[] =
    "(?i)(?<![a-z])(?!(?:(?:unit|py)?test(?:s|ing)?|unit|ci|main|pull|pr|build|and|run|regression|"
    "python|"
    "package|cpu|linux|ubuntu|nightly|checks?|ya?ml)(?![a-z]))[a-z]+";
static const char special_hardware[] =
    "(?i)gpu|cuda|cu\\d\\d|rocm|[tx]pu|(?<![a-z])arm|aarch|[ahb][12]00|mi\\d\\d\\d|s390|ppc|riscv";

static bool uses_upstream(struct bb_project *project, const struct bb_upstream *upstream,
                          const struct bb_reach *reach, const struct bb_recipe *recipe)
{
    struct bb_texts nightlies = bb_reach_nightlies(project, reach);
    if (!upstream->pin_files.len)
        return bb_texts_contain(&nightlies, upstream->known.package);
    BB_EACH (const char *, path, &upstream->pin_files)
        if (bb_texts_contain(&reach->files, *path))
            return true;
    return recipe->uses_upstream_tree;
}

static int score_job(struct bb_project *project, const struct bb_ci *ci,
                     const struct bb_workflow_job *job, const struct bb_recipe *recipe, bool uses)
{
    struct bb_arena *arena = project->arena;
    const struct bb_workflow *workflow = job->workflow;
    const char *name = bb_text_format(arena, "%s %s", bb_path_name(workflow->path), job->id);
    const char *machine =
        bb_text_format(arena, "%s %s %s", name, job->row, job->runner ? job->runner : "");
    /* A pin moves in a pull request, and a nightly moves by itself. */
    bool follows_nightly = ci->upstream.known.package && !ci->upstream.pin_files.len;
    bool runs = follows_nightly ? workflow->on_push || workflow->on_schedule
                                : workflow->on_pull_request && !workflow->only_some_paths;
    int score = WEIGHT_SPECIAL_WORD * (int)bb_project_matches(project, special_word, name).len;
    score += recipe->run.lines.len || recipe->own_environment ? WEIGHT_TESTS : 0;
    score += uses ? WEIGHT_USES_UPSTREAM : 0;
    score += runs ? WEIGHT_EVENT : 0;
    score += bb_project_match(project, special_hardware, machine) ? WEIGHT_HARDWARE : 0;
    if (!bb_recipe_line_is_usable(project, bb_texts_join(arena, &recipe->run.lines, "\n")))
        score += WEIGHT_UNUSABLE;
    score += recipe->runs_test_tool ? WEIGHT_TEST_TOOL : 0;
    score += bb_project_match(project, "(?i)nightly|python|unit", job->row) ? WEIGHT_PLAIN_ROW : 0;
    if (bb_project_match(project, "^3\\.\\d+$", recipe->python.value) &&
        bb_process_which(arena, bb_text_format(arena, "python%s", recipe->python.value), NULL))
        score += WEIGHT_PYTHON_IS_HERE;
    return score;
}

/* Whether the job is part of a workflow that moves the pin itself. */
static bool moves_pin(struct bb_project *project, const struct bb_upstream *upstream,
                      const struct bb_workflow_job *job)
{
    if (job->workflow->on_pull_request || !upstream->pin_files.len)
        return false;
    BB_EACH (const struct bb_workflow_step, step, &job->steps) {
        struct bb_texts writes =
            bb_project_matches(project, "(?:>|\\bgit add |\\bsed -i).*", step->script.value);
        BB_EACH (const char *, path, &upstream->pin_files)
            if (strstr(bb_texts_join(project->arena, &writes, " "), bb_path_name(*path)))
                return true;
    }
    return bb_project_match(project, "(?i)roll|bump|update|upgrade",
                            bb_path_name(job->workflow->path));
}

/* The other jobs of the chosen one's workflow say which failures to take, and with which index. */
static void read_neighbours(struct bb_project *project, const struct bb_workflow_jobs *jobs,
                            const struct bb_reach *reach, struct bb_ci *ci)
{
    struct bb_arena *arena = project->arena;
    const char *package = ci->upstream.known.package;
    struct bb_texts patterns = {0};
    bool others = false;
    for (size_t i = 0; i < jobs->len; i++) {
        const struct bb_workflow_job *job = &jobs->items[i];
        struct bb_texts nightlies = bb_reach_nightlies(project, &reach[i]);
        if (job->workflow != ci->job->workflow)
            continue;
        if (!bb_texts_contain(&nightlies, package)) {
            others = true;
            continue;
        }
        struct bb_ci_variant variant = {job, bb_reach_index(project, &reach[i], package)};
        bb_texts_add(arena, &patterns, job->pattern);
        if (variant.index.value && !bb_text_equal(variant.index.value, ci->index.value) &&
            fnmatch(job->pattern, ci->job->pattern, 0) != 0)
            BB_PUSH(arena, &ci->variants, variant);
    }
    if (others)
        ci->job_patterns = patterns;
}

struct bb_ci bb_ci_read(struct bb_project *project, const struct bb_init_options *options)
{
    struct bb_arena *arena = project->arena;
    struct bb_workflow_jobs jobs = bb_workflow_jobs(project);
    struct bb_reach *reach = bb_jobs_reach(project, &jobs);
    struct bb_texts nightlies = {0};
    for (size_t i = 0; i < jobs.len; i++)
        if (bb_recipe_read(project, &jobs.items[i], &(struct bb_upstream){0}).run.lines.len)
            bb_texts_merge(arena, &nightlies, bb_reach_nightlies(project, &reach[i]));

    struct bb_ci ci = {.upstream = bb_upstream_find(project, options, &nightlies)};
    const char *package = ci.upstream.known.package;
    int best = 0;
    for (size_t i = 0; i < jobs.len; i++) {
        const struct bb_workflow_job *job = &jobs.items[i];
        struct bb_recipe recipe = bb_recipe_read(project, job, &ci.upstream);
        bool uses = uses_upstream(project, &ci.upstream, &reach[i], &recipe);
        int score = score_job(project, &ci, job, &recipe, uses);
        if (uses && recipe.run.lines.len && moves_pin(project, &ci.upstream, job) &&
            !(ci.rolls.len && ci.rolls.items[ci.rolls.len - 1] == job->workflow))
            BB_PUSH(arena, &ci.rolls, job->workflow);
        if (score <= best)
            continue;
        best = score;
        ci.job = job;
        ci.recipe = recipe;
        ci.uses_upstream = uses;
        ci.index = package ? bb_reach_index(project, &reach[i], package) : (struct bb_sourced){0};
    }
    if (ci.job && package && !ci.upstream.pin_files.len)
        read_neighbours(project, &jobs, reach, &ci);
    return ci;
}
