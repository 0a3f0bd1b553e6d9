#include "bisectbot/trial/builds.h"

#include "runs.h"

#include "bisectbot/wheel/version.h"

int bb_build_version(struct bb_project *project, const char *commit, const char **version,
                     struct bb_error *err)
{
    struct bb_neighbours wheels;
    if (bb_project_neighbours(project, commit, &wheels, err) < 0)
        return -1;
    const struct bb_published *nearest = wheels.after ? wheels.after : wheels.before;
    *version = nearest ? nearest->release->version : NULL;
    return 0;
}

const char *bb_build_name(struct bb_project *project, const char *commit, const char *version)
{
    struct bb_job *job = project->job;
    struct bb_result old;
    if (!version)
        return commit;
    /* State of format 1 names a build by its commit alone. Its wheel says which version it got. */
    if (project == job->upstream && bb_run_find_build(job, commit, &old)) {
        BB_EACH (const struct bb_artifact, product, &old.products) {
            struct bb_wheel_name name;
            if (bb_wheel_name_parse(job->arena, bb_path_name(product->name), &name) &&
                bb_text_equal(name.version, version))
                return commit;
        }
    }
    return bb_text_format(job->arena, "%s as %s", commit, version);
}

int bb_build_find(struct bb_job *job, const char *commit, struct bb_result *result, bool *found,
                  struct bb_error *err)
{
    const char *version = NULL;
    if (bb_build_version(job->upstream, commit, &version, err) < 0)
        return -1;
    *found = bb_run_find_build(job, bb_build_name(job->upstream, commit, version), result);
    return 0;
}
