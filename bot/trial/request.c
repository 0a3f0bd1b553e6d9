#include "request.h"

#include "overlay.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/wheel/version.h"

struct bb_source bb_request_upstream(const struct bb_job *job, const char *commit)
{
    return (struct bb_source){bb_repo_path(job->repo), commit, job->config->upstream.repo};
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

static int point_pins(struct bb_job *job, const struct bb_candidate *candidate,
                      struct bb_pin_target *target, struct bb_request *request,
                      struct bb_error *err)
{
    struct bb_pin_edits edits = {0};
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings) {
        struct bb_sibling_pin pin = {.package = sibling->package};
        if (find_wheel(job, &request->siblings, pin.package, &pin.version))
            BB_PUSH(job->arena, &target->siblings, pin);
    }
    if (bb_pins_edits(job->arena, job->context, job->repo, candidate->downstream, target, &edits,
                      err) < 0)
        return -1;
    BB_EACH (const struct bb_pin_edit, edit, &edits)
        if (!edit->gitlink)
            BB_PUSH(job->arena, &request->test.edits,
                    (struct bb_tree_edit){edit->path, edit->contents.data, edit->contents.len});
    request->test.submodule = job->pin.submodule;
    return 0;
}

static int choose_patches(struct bb_job *job, const char *commit, struct bb_texts *patches,
                          struct bb_error *err)
{
    BB_EACH (const struct bb_patch_config, patch, &job->config->test.patches) {
        const char *from = NULL;
        bool applies = false;
        if (bb_mirror_resolve(job->arena, job->mirror, patch->from, &from, err) < 0)
            return -1;
        if (!from) {
            bb_fail_usage(err, "the upstream has no commit '%s'", patch->from);
            return bb_error_hint(err, "correct `from` of '%s' in test.patches", patch->file);
        }
        if (bb_repo_is_ancestor(job->repo, from, commit, &applies, err) < 0)
            return -1;
        if (applies)
            BB_PUSH(job->arena, patches, patch->file);
    }
    return 0;
}

static const char *make_key(struct bb_job *job, const struct bb_request *request, const char *tree)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(job->test_recipe, tree, request->commit, request->version,
                                       request->runner, job->collect_changes ? "changes" : NULL));
    BB_EACH (const struct bb_artifact, artifact, &request->artifacts)
        bb_digest_fields(digest, &BB_TEXTS(artifact->name, artifact->sha256));
    BB_EACH (const struct bb_artifact, artifact, &request->siblings)
        bb_digest_field(digest, artifact->sha256);
    BB_EACH (const struct bb_artifact, overlay, &request->overlays)
        bb_digest_field(digest, overlay->sha256);
    bb_digest_fields(digest, &request->test.patches);
    bb_digest_fields(digest, &request->test.tests);
    return bb_digest_finish(digest, job->arena);
}

static void describe(struct bb_job *job, const struct bb_candidate *candidate,
                     struct bb_request *request)
{
    request->kind = BB_REQUEST_TEST;
    request->commit = candidate->commit;
    request->runner = candidate->runner;
    request->test.downstream.git_dir = bb_repo_path(job->snapshot.repo);
    request->test.downstream.commit = job->snapshot.commit;
    request->test.build_source = job->config->test.source && candidate->from == BB_FROM_BUILD;
    request->test.collect_changes = job->collect_changes;
    if (candidate->tests)
        request->test.tests = bb_text_split(job->arena, candidate->tests, '\n');
    if (!bb_job_uses_wheels(job) || job->pin.submodule)
        request->upstream = bb_request_upstream(job, candidate->commit);
}

int bb_request_complete(struct bb_job *job, const struct bb_candidate *candidate,
                        const struct bb_lineup *lineup, struct bb_test_plan *plan,
                        struct bb_error *err)
{
    struct bb_request *request = &plan->request;
    struct bb_pin_target target = {.commit = candidate->commit};
    struct bb_artifact *wheel =
        find_wheel(job, &request->artifacts, job->config->wheels.package, &target.version);
    if (candidate->base && !wheel)
        plan->refusal = "the build made no wheel to lay files over";
    else if (candidate->base &&
             bb_overlay_lay(job,
                            &(struct bb_overlay_source){
                                job->repo, candidate->base, candidate->commit,
                                &job->config->build.overlay, &job->config->upstream.ignore, NULL},
                            wheel, request, &plan->refusal, err) < 0)
        return -1;
    if (plan->refusal)
        return 0;
    if (candidate->from == BB_FROM_WHEEL)
        target.wheel_commit = lineup->wheel->wheel_commit;
    if (bb_lineup_digest(job, candidate, &plan->wheels, err) < 0)
        return -1;
    request->version = lineup->version;
    describe(job, candidate, request);
    if (point_pins(job, candidate, &target, request, err) < 0 ||
        choose_patches(job, candidate->commit, &request->test.patches, err) < 0)
        return -1;
    if (candidate->downstream &&
        bb_snapshot_at(job->arena, &job->snapshot_options, &job->snapshot, candidate->downstream,
                       &request->test.downstream.commit, err) < 0)
        return -1;
    plan->key =
        make_key(job, request, candidate->downstream ? candidate->downstream : job->snapshot.tree);
    return 0;
}
