/* What can be seen to be wrong with the steps without running them. */
#include "exam.h"

#include "bisectbot/base/regex.h"

#include <stdlib.h>
#include <string.h>

enum {
    SCRIPT_BYTES_MAX = 1 << 20,
    SCRIPTS_MAX = 64,
};

static const char starts_container[] =
    "(?m)^[^#\\n]*?\\b((?:docker|podman|nerdctl)(?:[ -]compose)?(?: +container)? "
    "+(?:run|exec|up|start)|"
    "(?:singularity|apptainer) +(?:run|exec|shell)|enroot +start)\\b";
static const char activates_environment[] =
    "(?m)^[^#\\n]*?\\b((?:conda|mamba|micromamba) +activate|source +\\S*bin/activate)\\b";
static const char names_script[] = "[\\w./-]+\\.(?:sh|bash)\\b";

/* The first command that matches, in the text or in a script of the downstream that it leads to. */
static const char *find_command(struct bb_exam *exam, const char *step, const char *pattern)
{
    struct bb_arena *arena = exam->arena;
    struct bb_regex *script_name = bb_regex_must(names_script);
    struct bb_texts scripts = {0};
    const char *found = NULL;
    BB_PUSH(arena, &scripts, "");
    for (size_t i = 0; !found && i < BB_MIN(scripts.len, SCRIPTS_MAX); i++) {
        struct bb_bytes text = {bb_text_copy(arena, step), strlen(step)};
        struct bb_error ignored;
        if (i && bb_file_read(arena, bb_path_join(arena, exam->context->dir, scripts.items[i]),
                              SCRIPT_BYTES_MAX, &text, &ignored) < 0)
            continue;
        found = bb_regex_capture(arena, pattern, text.data);
        if (found)
            found = bb_text_format(arena, "`%s`%s%s", found, i ? " in " : "", scripts.items[i]);
        struct bb_match match = {0};
        while (scripts.len < SCRIPTS_MAX &&
               bb_regex_find(script_name, text.data, text.len, match.groups[0].end, &match))
            bb_texts_add(arena, &scripts, bb_match_text(arena, &match, 0));
    }
    bb_regex_free(script_name);
    return found;
}

/* Either of these would make every candidate give the same result. */
static void check_commands(struct bb_exam *exam)
{
    const struct bb_config *config = exam->config;
    const char *const steps[][2] = {
        {"build.run", config->build.run},     {"test.prepare", config->test.prepare},
        {"test.setup", config->test.setup},   {"test.run", config->test.run},
        {"roll.update", config->roll.update},
    };
    for (size_t i = 0; i < BB_COUNT(steps); i++) {
        if (!steps[i][1])
            continue;
        const char *command = find_command(exam, steps[i][1], starts_container);
        if (command)
            bb_exam_flag(
                exam, "steps", BB_HEALTH_WARNING,
                "name that image in steps.image, and give the step the command that runs there",
                "%s starts a container (%s), which would use the image's own copy of the "
                "upstream and not the candidate",
                steps[i][0], command);
        command = find_command(exam, steps[i][1], activates_environment);
        if (command && config->wheels.package && bb_text_starts(steps[i][0], "test."))
            bb_exam_flag(
                exam, "steps", BB_HEALTH_WARNING, "skip that command when $BISECT_VERSION is set",
                "%s activates another Python environment (%s), which would not hold the candidate",
                steps[i][0], command);
    }
}

static void check_file(struct bb_exam *exam, const char *key, const char *path)
{
    if (!bb_file_exists(bb_path_join(exam->arena, exam->context->dir, path)))
        bb_exam_flag(exam, "steps", BB_HEALTH_FAILED,
                     bb_text_format(exam->arena, "create it, or take it out of %s", key),
                     "%s names '%s', which does not exist", key, path);
}

static void check_names(struct bb_exam *exam)
{
    const struct bb_config *config = exam->config;
    BB_EACH (const struct bb_patch_config, patch, &config->test.patches)
        check_file(exam, "test.patches", patch->file);
    for (size_t i = 0; i < config->test.requirements.len; i++) {
        const char *entry = config->test.requirements.items[i];
        if (bb_text_ends(entry, ".txt") && !strpbrk(entry, " :"))
            check_file(exam, "test.requirements", entry);
    }
    for (size_t i = 0; i < config->steps.pass_env.len; i++) {
        const char *name = config->steps.pass_env.items[i];
        if (!getenv(name) && !strchr(name, '*'))
            bb_exam_flag(exam, "steps", BB_HEALTH_WARNING,
                         "set it, or take it out of steps.pass_env",
                         "steps.pass_env names %s, which is not set here", name);
    }
}

void bb_exam_steps(struct bb_exam *exam)
{
    const struct bb_config *config = exam->config;
    size_t before = exam->checks->len;
    if (config->workflows.alone)
        return;
    if (!config->test.run)
        bb_exam_flag(exam, "steps", BB_HEALTH_FAILED,
                     "set test.run to the command that runs the tests", "there is no test.run");
    if (config->wheels.package && !config->build.run)
        bb_exam_flag(exam, "steps", BB_HEALTH_WARNING,
                     "set build.run to a command that builds a wheel",
                     "without build.run, a search ends at two neighbouring wheels");
    check_commands(exam);
    check_names(exam);
    if (exam->checks->len == before)
        bb_exam_ok(exam, "steps", "the files that they name exist, and none starts a container");
}
