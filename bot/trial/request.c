#include "request.h"

#include "overlay.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/wheel/version.h"

#include <unistd.h>

static struct bb_source source_of(const struct bb_project *project, const char *commit)
{
    return (struct bb_source){bb_repo_path(project->repo), commit, project->source.repo};
}

static struct bb_source checkout(const struct bb_job *job)
{
    return (struct bb_source){.git_dir = bb_repo_path(job->snapshot.repo),
                              .commit = job->snapshot.commit};
}

struct bb_request bb_request_build(struct bb_job *job, const struct bb_inputs *inputs,
                                   const struct bb_input *input, const char **recipe)
{
    const struct bb_project *project = input->project;
    struct bb_request request = {
        .kind = BB_REQUEST_BUILD, .version = input->version, .clean = input->clean_build};
    if (input->fetched) {
        request.commit = input->build_commit;
        request.build.fetch = true;
        request.test.downstream = checkout(job);
    } else {
        request.upstream = source_of(project, input->build_commit);
    }
    *recipe = job->build_recipe;
    if (project == job->upstream && !input->fetched)
        return request;

    request.build.script = input->fetched ? project->build.fetch : project->build.run;
    if (project != job->upstream) {
        request.build.sibling = project->package;
        request.build.keep = project->build.keep;
        request.build.timeout_ms = project->build.timeout_ms;
        request.artifacts = inputs->upstream.files;
    }
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(job->build_recipe, request.build.script));
    BB_EACH (const struct bb_artifact, artifact, &request.artifacts)
        bb_digest_field(digest, artifact->sha256);
    BB_EACH (const char *const, folder, &request.build.keep)
        bb_digest_field(digest, *folder);
    /* The script that fetches may be one of the downstream's files. */
    if (input->fetched)
        bb_digest_field(digest, job->snapshot.tree);
    *recipe = bb_digest_finish(digest, job->arena);
    return request;
}

/* The wheel of `package` among the artifacts; the first wheel if `package` is NULL. */
static struct bb_artifact *find_wheel(struct bb_job *job, const struct bb_artifacts *artifacts,
                                      const char *package, const char **version)
{
    BB_EACH (struct bb_artifact, artifact, artifacts) {
        struct bb_wheel_name name;
        if (bb_wheel_name_parse(job->arena, bb_path_name(artifact->name), &name) &&
            (!package || bb_text_equal(name.package, bb_package_normalize(job->arena, package)))) {
            *version = name.version;
            return artifact;
        }
    }
    return NULL;
}

static int take_files(struct bb_job *job, struct bb_trial *trial, const struct bb_input *input,
                      struct bb_request *request, struct bb_error *err)
{
    const struct bb_project *project = input->project;
    struct bb_artifacts *into = project == job->upstream ? &request->artifacts : &request->siblings;
    const char *version = NULL, *refusal = NULL;
    BB_EACH (const struct bb_artifact, file, &input->files) {
        BB_PUSH(job->arena, into, *file);
        if (job->id && bb_store_hold(job->store, job->id, file->sha256, err) < 0)
            return -1;
    }
    if (!input->base)
        return 0;
    struct bb_artifact *wheel = find_wheel(job, into, project->package, &version);
    struct bb_overlay_source source = {project->repo, input->base, input->commit,
                                       &project->build.overlay, &project->source.ignore};
    if (!wheel)
        refusal = "the build made no wheel to lay files over";
    else if (bb_overlay_lay(job, &source, wheel, request, &refusal, err) < 0)
        return -1;
    if (refusal) {
        trial->refusal = BB_REFUSED_OTHER;
        trial->reason = refusal;
    }
    return 0;
}

static int point_pins(struct bb_job *job, const struct bb_inputs *inputs, const char *downstream,
                      struct bb_request *request, struct bb_error *err)
{
    struct bb_pin_target target = {.commit = inputs->upstream.commit,
                                   .wheel_commit = inputs->wheel_commit};
    struct bb_pin_edits edits = {0};
    if (!find_wheel(job, &request->artifacts, job->upstream->package, &target.version) &&
        inputs->upstream.release)
        target.version = inputs->upstream.version;
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings) {
        struct bb_sibling_pin pin = {.package = sibling->package};
        if (find_wheel(job, &request->siblings, pin.package, &pin.version))
            BB_PUSH(job->arena, &target.siblings, pin);
    }
    if (bb_pins_edits(job->arena, job->context, job->upstream->repo, downstream, &target, &edits,
                      err) < 0)
        return -1;
    BB_EACH (const struct bb_pin_edit, edit, &edits)
        if (!edit->gitlink)
            BB_PUSH(job->arena, &request->test.edits,
                    (struct bb_tree_edit){edit->path, edit->contents.data, edit->contents.len});
    request->test.submodule = job->pin.submodule;
    return 0;
}

static const char *make_key(struct bb_job *job, const struct bb_inputs *inputs,
                            const struct bb_request *request, const char *tree)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(job->test_recipe, tree, request->commit, request->version,
                                       request->runner, job->collect_changes ? "changes" : NULL));
    BB_EACH (const struct bb_artifact, artifact, &request->artifacts)
        bb_digest_fields(digest, &BB_TEXTS(artifact->name, artifact->sha256));
    BB_EACH (const struct bb_artifact, artifact, &request->siblings)
        bb_digest_field(digest, artifact->sha256);
    BB_EACH (const struct bb_artifact, overlay, &request->overlays)
        bb_digest_fields(digest, &BB_TEXTS(overlay->name, overlay->sha256));
    bb_digest_fields(digest, &request->test.patches);
    bb_digest_fields(digest, &request->test.tests);
    BB_EACH (const char *const, pin, &request->test.pins)
        bb_digest_field(digest, *pin);
    if (request->test.trace)
        bb_digest_field(digest, "trace");
    /* A proof speaks of this machine today, so no other job's trial can stand in for it. */
    if (request->clean || request->test.clean_build)
        bb_digest_field(digest,
                        bb_text_format(job->arena, "clean %s %d %zu", job->id ? job->id : "",
                                       request->test.clean_build, inputs->rebuild));
    return bb_digest_finish(digest, job->arena);
}

static enum bb_naming naming_of(const struct bb_candidate *candidate,
                                const struct bb_revision *upstream)
{
    if (!upstream || candidate->revisions.len > 1 || upstream->base || upstream->reverted ||
        upstream->applied || upstream->like)
        return BB_UNNAMED;
    return upstream->from == BB_FROM_WHEEL ? BB_NAMED_BY_VERSION : BB_NAMED_BY_COMMIT;
}

/* Unpinned packages are resolved once for each job, and again when it is repeated. */
static const char *environment_owner(const struct bb_job *job)
{
    return job->id ? bb_text_format(job->arena, "%s %d", job->id, job->fresh ? getpid() : 0) : NULL;
}

int bb_request_test(struct bb_job *job, struct bb_trial *trial, const struct bb_inputs *inputs,
                    struct bb_test_plan *plan, struct bb_error *err)
{
    const struct bb_candidate *candidate = &trial->candidate;
    const struct bb_revision *upstream = bb_candidate_find(candidate, job->upstream->component);
    const struct bb_revision *older =
        bb_candidate_find(candidate, (struct bb_component){BB_DOWNSTREAM, NULL});
    const char *commit = inputs->upstream.commit, *downstream = older ? older->commit : NULL;
    bool builds_source = upstream && job->config->test.source && upstream->from == BB_FROM_BUILD;
    struct bb_request *request = &plan->request;
    *request = (struct bb_request){
        .kind = BB_REQUEST_TEST,
        .commit = commit,
        .version = inputs->upstream.version,
        .clean = bb_candidate_starts_clean(candidate),
        .runner = candidate->runner,
        .dispatch = {.named = naming_of(candidate, upstream), .fresh = job->fresh},
        .test = {.downstream = checkout(job),
                 .tests = bb_text_split(job->arena, candidate->tests ? candidate->tests : "", '\n'),
                 .pins = inputs->pins,
                 .patches = trial->patches,
                 .job = environment_owner(job),
                 .build_source = builds_source,
                 .clean_build = builds_source && inputs->upstream.clean_build && !trial->repeat,
                 .collect_changes = job->collect_changes,
                 .trace = candidate->purpose == BB_FOR_TRACE},
    };
    if (commit && (!bb_project_uses_wheels(job->upstream) || job->pin.submodule))
        request->upstream = source_of(job->upstream, commit);
    for (size_t i = 0; i <= inputs->packages.len; i++)
        if (take_files(job, trial, i ? &inputs->packages.items[i - 1] : &inputs->upstream, request,
                       err) < 0)
            return -1;
    if (!bb_pool_takes(job->pool, request)) {
        trial->refusal = BB_REFUSED_OTHER;
        trial->reason = "the workflow has no input that could name it";
    }
    if (trial->refusal)
        return 0;

    if (bb_inputs_digest(job, inputs, &plan->wheels, err) < 0 ||
        (upstream && point_pins(job, inputs, downstream, request, err) < 0) ||
        (downstream && bb_snapshot_at(job->arena, &job->snapshot_options, &job->snapshot,
                                      downstream, &request->test.downstream.commit, err) < 0))
        return -1;
    plan->key = make_key(job, inputs, request, downstream ? downstream : job->snapshot.tree);
    return 0;
}
