#include "bisectbot/app/init.h"

#include "settings.h"

#include <string.h>
#include <sys/stat.h>

/* lstat, since a link that leads nowhere is still someone's. */
static int create(struct bb_arena *arena, const struct bb_context *context, bool dry_run,
                  struct bb_init_file *file, struct bb_error *err)
{
    const char *path = bb_path_join(arena, context->dir, file->path);
    struct stat status;
    file->kept = lstat(path, &status) == 0;
    if (file->kept || dry_run)
        return 0;
    return bb_file_write(path, file->text, strlen(file->text), err);
}

static int propose(struct bb_project *project, const struct bb_init_options *options,
                   struct bb_init_result *result, struct bb_error *err)
{
    struct bb_arena *arena = project->arena;
    struct bb_ci ci = bb_ci_read(project, options);
    const char *package = ci.upstream.known.package;
    if (!ci.upstream.known.repo && !ci.upstream.lock_file && !ci.job) {
        bb_fail_usage(err, "cannot tell which upstream this project follows");
        bb_error_cause(
            err,
            "it has no pin of a known upstream, no lock file, and no workflow that runs tests");
        return bb_error_hint(err, "run `bisectbot init --upstream URL --package %s`",
                             package ? package : "NAME");
    }
    struct bb_settings settings = bb_settings_propose(project, &ci);
    const char *dir = project->context->dir, *existing = bb_config_find(arena, dir);
    *result = (struct bb_init_result){
        .found = bb_settings_summary(arena, &settings, false),
        .missing = bb_settings_summary(arena, &settings, true),
        .config = {.path =
                       existing ? existing + strlen(bb_path_join(arena, dir, "")) : "bisectbot.yml",
                   .text = bb_settings_file(arena, &settings)},
        .workflow = {.path = ".github/workflows/bisectbot.yml",
                     .text = bb_settings_workflow(project, &ci, &settings)},
    };
    return 0;
}

int bb_init(struct bb_arena *arena, const struct bb_context *context,
            const struct bb_init_options *options, struct bb_init_result *result,
            struct bb_error *err)
{
    struct bb_project project;
    int status = bb_project_load(arena, context, &project, err);
    if (status == 0)
        status = propose(&project, options, result, err);
    bb_project_release(&project);
    if (status < 0)
        return -1;
    struct bb_config check;
    if (bb_config_parse(arena, result->config.path, result->config.text,
                        strlen(result->config.text), context->dir, &check, err) < 0)
        return bb_error_wrap(err,
                             "what was found makes no valid configuration, so none was written");
    if (create(arena, context, options->dry_run, &result->config, err) < 0)
        return -1;
    return create(arena, context, options->dry_run, &result->workflow, err);
}
