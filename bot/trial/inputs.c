#include "inputs.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/git/submodule.h"
#include "bisectbot/trial/builds.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

static void refuse(struct bb_trial *trial, enum bb_refusal refusal, const char *reason)
{
    trial->refusal = refusal;
    trial->reason = reason;
}

/* Sets `input->commit` to a commit that has the revision's reverts and its patch. */
static int apply_patches(struct bb_job *job, struct bb_trial *trial,
                         const struct bb_revision *revision, struct bb_input *input,
                         struct bb_error *err)
{
    struct bb_repo *repo = input->project->repo;
    struct bb_texts commits =
        bb_text_split(job->arena, revision->reverted ? revision->reverted : "", ' ');
    if (revision->applied)
        BB_PUSH(job->arena, &commits, revision->applied);
    BB_EACH (const char *, commit, &commits) {
        bool applies = *commit == revision->applied, holds = false;
        const char *patched = NULL;
        if (bb_repo_is_ancestor(repo, *commit, input->commit, &holds, err) < 0 ||
            (holds != applies && (applies ? bb_repo_cherry_pick : bb_repo_revert)(
                                     job->arena, repo, *commit, input->commit, &patched, err) < 0))
            return -1;
        if (!patched) {
            refuse(trial, holds != applies ? BB_REFUSED_PATCH : BB_REFUSED_OTHER,
                   bb_text_format(job->arena, "%.7s cannot be %s there", *commit,
                                  applies ? "applied" : "reverted"));
            return 0;
        }
        input->commit = patched;
    }
    return 0;
}

static int find_wheel(struct bb_job *job, struct bb_trial *trial,
                      const struct bb_revision *revision, const char *beneath,
                      struct bb_input *input, struct bb_error *err)
{
    struct bb_project *project = input->project;
    const struct bb_published *published = NULL;
    if (bb_project_find_release(project, revision->version, beneath, &input->release, err) < 0)
        return -1;
    if (!input->release || !input->release->wheel) {
        input->release = NULL;
        if (project == job->upstream || revision->base)
            refuse(trial, BB_REFUSED_OTHER,
                   bb_text_format(job->arena, "the index has no wheel of %s %s", project->package,
                                  revision->version));
        return 0;
    }
    input->version = input->release->version;
    if (project == job->upstream && bb_project_locate(project, input->release, &published, err) < 0)
        return -1;
    if (published && !input->commit)
        input->commit = published->commit;
    return 0;
}

static int plan_build(struct bb_job *job, const struct bb_revision *revision, const char *commit,
                      struct bb_input *input, struct bb_error *err)
{
    enum bb_origin from = bb_revision_origin(revision);
    const char *beneath = bb_revision_beneath(revision);
    if (bb_build_version(input->project, revision->like ? revision->like : beneath, &input->version,
                         err) < 0)
        return -1;
    input->clean_build = revision->clean_build;
    if (from == BB_FROM_SOURCE || (input->project == job->upstream && job->config->test.source))
        return 0;
    input->build_commit = commit;
    input->fetched = from == BB_FROM_FETCH;
    input->build_name = bb_build_name(input->project, commit, input->version);
    if (input->fetched)
        input->build_name = bb_text_format(job->arena, "fetched %s", input->build_name);
    else if (revision->rebuild)
        input->build_name = bb_text_format(job->arena, "%s again %s %zu", input->build_name,
                                           job->id ? job->id : "", revision->rebuild);
    else if (revision->clean_build)
        input->build_name = bb_text_format(job->arena, "%s clean", input->build_name);

    const struct bb_project *project = input->project;
    if (input->fetched && project->package &&
        bb_catalog_has_commit_index(job->catalog, project->package) &&
        bb_catalog_at_commits(job->catalog, project->package, &BB_TEXTS(commit), &input->release,
                              err) < 0)
        return -1;
    if (input->release) {
        input->version = input->release->version;
        input->build_commit = NULL;
    }
    return 0;
}

static int resolve(struct bb_job *job, struct bb_trial *trial, struct bb_revision revision,
                   struct bb_input *input, struct bb_error *err)
{
    const struct bb_revision *submodule =
        revision.component.kind == BB_UPSTREAM
            ? bb_candidate_find(&trial->candidate, (struct bb_component){BB_SUBMODULE, NULL})
            : NULL;
    enum bb_origin from = bb_revision_origin(&revision);
    const char *beneath = bb_revision_beneath(&revision);
    *input = (struct bb_input){.project = bb_project_of(job, revision.component),
                               .commit = revision.commit};
    if (revision.commit && bb_project_connect(input->project, err) < 0)
        return -1;
    if (submodule) {
        revision.clean_build |= submodule->clean_build;
        revision.rebuild += submodule->rebuild;
        if (bb_repo_set_gitlink(job->arena, input->project->repo, input->commit,
                                submodule->component.name, submodule->commit, &input->commit,
                                err) < 0)
            return -1;
    }
    if (apply_patches(job, trial, &revision, input, err) < 0)
        return -1;
    if (!revision.base && from != BB_FROM_WHEEL && (submodule || !revision.patch_is_overlay))
        beneath = input->commit;
    if (!bb_text_equal(beneath, input->commit))
        input->base = beneath;
    if (trial->refusal)
        return 0;
    return from == BB_FROM_WHEEL ? find_wheel(job, trial, &revision, beneath, input, err)
                                 : plan_build(job, &revision, beneath, input, err);
}

static int read_requirements(struct bb_job *job, const struct bb_input *input,
                             struct bb_requirements *into, struct bb_error *err)
{
    const struct bb_metadata *metadata = NULL;
    if (!input->release)
        return 0;
    if (bb_catalog_metadata(job->catalog, input->release, &metadata, err) < 0)
        return -1;
    BB_EACH (const struct bb_requirement, requirement, &metadata->requirements)
        BB_PUSH(job->arena, into, *requirement);
    return 0;
}

static bool is_rejected(const struct bb_requirements *requirements,
                        const struct bb_revision *revision)
{
    BB_EACH (const struct bb_requirement, requirement, requirements)
        if (bb_text_equal(requirement->package, revision->component.name) &&
            !bb_version_matches(revision->version, requirement->specifiers))
            return true;
    return false;
}

/* The packages that yield, or those that do not. A release without a wheel is left to pip. */
static int add_packages(struct bb_job *job, struct bb_trial *trial, bool yielding,
                        struct bb_requirements *requirements, struct bb_inputs *inputs,
                        struct bb_error *err)
{
    BB_EACH (const struct bb_revision, revision, &trial->candidate.revisions) {
        struct bb_input input;
        if (revision->component.kind != BB_PACKAGE || revision->yields != yielding ||
            (yielding && is_rejected(requirements, revision)))
            continue;
        if (resolve(job, trial, *revision, &input, err) < 0 ||
            (!yielding && read_requirements(job, &input, requirements, err) < 0))
            return -1;
        if (input.release || input.build_commit)
            BB_PUSH(job->arena, &inputs->packages, input);
        else if (revision->version)
            BB_PUSH(
                job->arena, &inputs->pins,
                bb_text_format(job->arena, "%s==%s", revision->component.name, revision->version));
    }
    return 0;
}

static int add_upstream(struct bb_job *job, struct bb_trial *trial,
                        const struct bb_revision *revision, struct bb_requirements *requirements,
                        struct bb_inputs *inputs, struct bb_error *err)
{
    struct bb_input *upstream = &inputs->upstream;
    enum bb_origin from = bb_revision_origin(revision);
    const char *beneath = bb_revision_beneath(revision);
    if (resolve(job, trial, *revision, upstream, err) < 0)
        return -1;
    if (trial->refusal)
        return 0;
    inputs->rebuild = revision->rebuild;
    trial->version = upstream->fetched ? NULL : upstream->version;
    if (from != BB_FROM_WHEEL) {
        /* A build takes the siblings of the wheel before it, even at a commit that has a wheel of
         * its own. Otherwise a fault in the new sibling would first show at that commit. */
        struct bb_neighbours wheels;
        if (bb_project_neighbours(job->upstream, revision->like ? revision->like : beneath, &wheels,
                                  err) < 0)
            return -1;
        const struct bb_published *with =
            !wheels.before || (revision->later_siblings && wheels.after) ? wheels.after
                                                                         : wheels.before;
        return bb_inputs_add_siblings(job, trial, with ? with->release->version : NULL, inputs,
                                      err) < 0
                   ? -1
                   : read_requirements(job, upstream, requirements, err);
    }

    const struct bb_published *published = NULL;
    if (bb_project_locate(job->upstream, upstream->release, &published, err) < 0 ||
        read_requirements(job, upstream, requirements, err) < 0)
        return -1;
    inputs->wheel_commit = upstream->base ? NULL : published->wheel_commit;
    BB_EACH (const struct bb_requirement, requirement, requirements)
        if (bb_text_starts(requirement->specifiers, "==") &&
            bb_version_valid(requirement->specifiers + 2))
            BB_PUSH(
                job->arena, &trial->required,
                (struct bb_mention){requirement->package,
                                    bb_version_normalize(job->arena, requirement->specifiers + 2)});
    return bb_inputs_add_siblings(job, trial, upstream->version, inputs, err);
}

/* Installers read requirements files themselves, but not the lock files that are TOML. Those are
 * installed if test.requirements names them, or if they are all that the roll moves. */
static bool is_installed_as_pins(const struct bb_job *job, const char *path)
{
    bool is_named = !job->upstream->component.name;
    BB_EACH (const char *, entry, &job->config->test.requirements)
        is_named |= bb_text_ends(*entry, path);
    return is_named && bb_lock_format(path) != BB_LOCK_REQUIREMENTS;
}

static int add_locked(struct bb_job *job, const struct bb_candidate *candidate,
                      struct bb_inputs *inputs, struct bb_error *err)
{
    struct bb_arena *arena = job->arena;
    const struct bb_revision *older =
        bb_candidate_find(candidate, (struct bb_component){BB_DOWNSTREAM, NULL});
    struct bb_lock lock = job->lock;
    if (older && lock.files.len &&
        bb_lock_read(arena, job->context, &job->python, older->commit, &lock, err) < 0)
        return -1;
    const char *upstream = job->upstream->package;
    upstream = upstream ? bb_package_normalize(arena, upstream) : NULL;
    BB_EACH (const struct bb_locked, one, &lock) {
        struct bb_component component = {BB_PACKAGE, one->package};
        if (!is_installed_as_pins(job, one->file) || bb_text_equal(one->package, upstream) ||
            bb_candidate_find(candidate, component) || bb_project_of(job, component)->is_sibling)
            continue;
        bool lacks_scheme = one->source == BB_LOCKED_GIT && !bb_text_starts(one->location, "git+");
        if (one->source == BB_LOCKED_INDEX)
            BB_PUSH(arena, &inputs->pins,
                    bb_text_format(arena, "%s==%s", one->package, one->version));
        else if (strstr(one->location, "://"))
            BB_PUSH(arena, &inputs->pins,
                    bb_text_format(arena, "%s @ %s%s", one->package, lacks_scheme ? "git+" : "",
                                   one->location));
    }
    return 0;
}

static int choose_patches(struct bb_job *job, const char *commit, struct bb_texts *patches,
                          struct bb_error *err)
{
    BB_EACH (const struct bb_patch_config, patch, &job->config->test.patches) {
        const char *from = NULL;
        bool applies = false;
        if (bb_mirror_resolve(job->arena, job->upstream->mirror, patch->from, &from, err) < 0)
            return -1;
        if (!from) {
            bb_fail_usage(err, "the upstream has no commit '%s'", patch->from);
            return bb_error_hint(err, "correct `from` of '%s' in test.patches", patch->file);
        }
        if (bb_repo_is_ancestor(job->upstream->repo, from, commit, &applies, err) < 0)
            return -1;
        if (applies)
            BB_PUSH(job->arena, patches, patch->file);
    }
    return 0;
}

int bb_inputs_resolve(struct bb_job *job, struct bb_trial *trial, struct bb_inputs *inputs,
                      struct bb_error *err)
{
    const struct bb_candidate *candidate = &trial->candidate;
    const struct bb_revision *upstream = bb_candidate_find(candidate, job->upstream->component);
    struct bb_requirements requirements = {0};
    *inputs = (struct bb_inputs){.upstream.project = job->upstream};
    if ((upstream && add_upstream(job, trial, upstream, &requirements, inputs, err) < 0) ||
        add_packages(job, trial, false, &requirements, inputs, err) < 0 ||
        add_packages(job, trial, true, &requirements, inputs, err) < 0)
        return -1;
    trial->commit = inputs->upstream.commit;
    if (trial->commit && !trial->refusal &&
        choose_patches(job, trial->commit, &trial->patches, err) < 0)
        return -1;
    BB_EACH (const struct bb_mention, pin, &job->pins)
        if (!bb_candidate_find(candidate, (struct bb_component){BB_PACKAGE, pin->name}))
            BB_PUSH(job->arena, &inputs->pins,
                    bb_text_format(job->arena, "%s==%s", pin->name, pin->value));
    return add_locked(job, candidate, inputs, err);
}

int bb_inputs_digest(struct bb_job *job, const struct bb_inputs *inputs, const char **digest,
                     struct bb_error *err)
{
    struct bb_texts hashes = {0};
    *digest = NULL;
    for (size_t i = 0; i <= inputs->packages.len; i++) {
        const struct bb_input *input = i ? &inputs->packages.items[i - 1] : &inputs->upstream;
        struct bb_fetched fetched = {.status = BB_FETCH_GONE};
        if (!input->release)
            continue;
        if (input->files.len)
            fetched = (struct bb_fetched){.artifact = input->files.items[0]};
        else if (bb_catalog_is_cached(job->catalog, input->release) &&
                 bb_catalog_fetch(job->catalog, input->release, &fetched, err) < 0)
            return -1;
        if (fetched.status != BB_FETCH_DONE)
            return 0;
        BB_PUSH(job->arena, &hashes, fetched.artifact.sha256);
    }
    struct bb_digest *all = bb_digest_new();
    bb_digest_fields(all, &hashes);
    *digest = bb_digest_finish(all, job->arena);
    return 0;
}
