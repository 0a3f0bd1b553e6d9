/* The roll's pull request: one branch of the bot's own, replaced each time. */
#include "write.h"

#include "bisectbot/git/checkout.h"
#include "bisectbot/github/pulls.h"
#include "bisectbot/github/repos.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/report/roll.h"

#include <stdlib.h>
#include <string.h>

#define BOT_EMAIL "bisectbot@noreply.invalid"

enum {
    GIT_TIMEOUT_MS = 15 * 60 * 1000
};

struct proposal {
    const struct bb_job *job;
    const struct bb_roll_forge *forge;
    const char *branch;
    struct bb_texts env;
};

static int refuse_uncommitted(const char *path, struct bb_error *err)
{
    bb_fail_usage(err, "%s has uncommitted changes, which the pull request would lack", path);
    return bb_error_hint(err, "commit them, or put them aside with `git stash -u`");
}

/* Trials run with the uncommitted changes, and a pull request would lack them. Moved pins do no
 * harm, unless roll.update or a lock file's tool starts from them. */
static int need_clean_checkout(const struct bb_job *job, bool relocks, struct bb_error *err)
{
    const char *out = NULL;
    struct bb_texts args = bb_text_split(job->arena, "diff --name-only --relative HEAD -- .", ' ');
    const struct bb_texts *pins = &job->config->pin.files;
    for (size_t i = 0; i < pins->len && !job->config->roll.update && !relocks; i++)
        BB_PUSH(job->arena, &args,
                bb_text_format(job->arena, ":(exclude,literal)%s", pins->items[i]));
    if (bb_checkout_git(job->arena, job->context, args, &out, err) < 0)
        return -1;
    struct bb_texts paths = bb_text_split(job->arena, out, '\n');
    BB_EACH (const char *, path, &paths) {
        if (bb_text_equal(bb_path_join(job->arena, job->context->dir, *path), job->config->path))
            continue;
        return refuse_uncommitted(*path, err);
    }
    return 0;
}

/* The snapshot is asked, since it leaves out reports, exports and the state folder. */
int bb_roll_need_tracked(const struct bb_job *job, struct bb_error *err)
{
    struct bb_arena *arena = job->arena;
    struct bb_git_call list = {
        .args = BB_TEXTS("ls-files", "-z", "--others", "--exclude-standard", "--directory"),
        .dir = job->context->dir,
        .user_config = true};
    struct bb_command command = bb_git_command(arena, &list);
    struct bb_capture untracked;
    if (bb_process_run(arena, job->context->loop, &command, NULL, &untracked, err) < 0)
        return -1;
    for (size_t at = 0; at < untracked.out_len; at += strlen(untracked.out + at) + 1) {
        const char *path = untracked.out + at, *held = NULL;
        struct bb_git_call find = {
            .args = BB_TEXTS("--literal-pathspecs", "ls-tree", job->snapshot.tree, "--", path),
            .git_dir = bb_repo_path(job->snapshot.repo)};
        if (bb_git_run(arena, job->context->loop, &find, &held, err) < 0)
            return -1;
        if (*held)
            return refuse_uncommitted(path, err);
    }
    return 0;
}

static int read_remote(const struct bb_job *job, struct bb_roll_forge *forge, struct bb_error *err)
{
    struct bb_repo *checkout = NULL;
    if (bb_repo_open_checkout(job->context->dir, &checkout, err) < 0)
        return -1;
    if (!checkout)
        return bb_fail_usage(err, "--pr needs a git checkout, and %s is in none",
                             job->context->dir);
    const char *named = getenv("GITHUB_REPOSITORY");
    forge->url = bb_repo_remote_url(job->arena, checkout);
    forge->repo = named && *named ? named : bb_repo_slug(job->arena, checkout);
    forge->prefix = bb_text_copy(job->arena, bb_repo_prefix(checkout));
    bb_repo_free(checkout);
    if (forge->repo && bb_github_is_repo(forge->repo))
        return 0;
    bb_fail_usage(err, "cannot tell which repository the pull request belongs in");
    return bb_error_hint(err, "add the remote 'origin', or set GITHUB_REPOSITORY to OWNER/NAME");
}

int bb_roll_forge_open(const struct bb_job *job, bool relocks, struct bb_roll_forge *forge,
                       struct bb_error *err)
{
    if (read_remote(job, forge, err) < 0 || need_clean_checkout(job, relocks, err) < 0 ||
        bb_github_access_from_env(job->arena, forge->repo, &forge->access, err) < 0 ||
        bb_github_need_credentials(&forge->access, err) < 0)
        return -1;
    if (!forge->url)
        forge->url = bb_text_format(job->arena, "%s/%s.git", forge->access.server_url, forge->repo);
    forge->github = bb_github_new(job->context->loop, job->sink, &forge->access);
    struct bb_github_repo info;
    if (bb_github_repo(job->arena, forge->github, forge->repo, &info, err) < 0)
        return -1;
    forge->default_branch = info.default_branch;
    return 0;
}

static int git(const struct proposal *proposal, struct bb_texts args, const char **out,
               struct bb_error *err)
{
    const struct bb_job *job = proposal->job;
    struct bb_git_call call = {.args = args,
                               .dir = job->context->dir,
                               .env = proposal->env,
                               .timeout_ms = GIT_TIMEOUT_MS,
                               .user_config = true};
    return bb_git_run(job->arena, job->context->loop, &call, out, err);
}

static int stage_edit(const struct proposal *proposal, const struct bb_pin_edit *edit,
                      const char *scratch, struct bb_error *err)
{
    struct bb_arena *arena = proposal->job->arena;
    const char *id = edit->gitlink;
    const char *mode = NULL;
    if (git(proposal, BB_TEXTS("--literal-pathspecs", "ls-files", "--stage", "--", edit->path),
            &mode, err) < 0)
        return -1;
    if (!id &&
        (bb_file_write(scratch, edit->contents.data, edit->contents.len, err) < 0 ||
         git(proposal, BB_TEXTS("hash-object", "-w", "--no-filters", "--", scratch), &id, err) < 0))
        return -1;
    const char *entry =
        bb_text_format(arena, "%.6s,%s,%s%s", mode, id, proposal->forge->prefix, edit->path);
    return git(proposal, BB_TEXTS("update-index", "--cacheinfo", entry), NULL, err);
}

static int write_tree(const struct proposal *proposal, const struct bb_roll_change *change,
                      const char *scratch, const char **tree, struct bb_error *err)
{
    if (git(proposal, BB_TEXTS("read-tree", "HEAD"), NULL, err) < 0)
        return -1;
    BB_EACH (const struct bb_pin_edit, edit, &change->edits)
        if (stage_edit(proposal, edit, scratch, err) < 0)
            return -1;
    const char *folder =
        bb_text_format(proposal->job->arena, "--directory=%s", proposal->forge->prefix);
    if (change->patch &&
        git(proposal,
            BB_TEXTS("apply", "--cached", "--whitespace=nowarn", folder, "--", change->patch), NULL,
            err) < 0)
        return -1;
    return git(proposal, BB_TEXTS("write-tree"), tree, err);
}

/* In an index of its own, so that the user's is left alone. */
static int make_commit(struct proposal proposal, const struct bb_roll_change *change,
                       const char *title, const char **commit, struct bb_error *err)
{
    struct bb_arena *arena = proposal.job->arena;
    const char *scratch = NULL;
    const char *tree = NULL;
    if (bb_blob_scratch(arena, proposal.job->blobs_dir, &scratch, err) < 0)
        return -1;
    const char *index = bb_text_format(arena, "%s.index", scratch);
    proposal.env = BB_TEXTS(bb_text_format(arena, "GIT_INDEX_FILE=%s", index),
                            "GIT_AUTHOR_NAME=bisectbot", "GIT_COMMITTER_NAME=bisectbot",
                            ("GIT_AUTHOR_EMAIL=" BOT_EMAIL), ("GIT_COMMITTER_EMAIL=" BOT_EMAIL));
    int status = write_tree(&proposal, change, scratch, &tree, err);
    if (status == 0)
        status = git(&proposal,
                     BB_TEXTS("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", title, tree),
                     commit, err);
    struct bb_error ignored;
    bb_tree_remove(index, &ignored);
    bb_tree_remove(scratch, &ignored);
    return status;
}

/* `*commit` is "" if the remote has no such branch. */
static int remote_branch(const struct proposal *proposal, const char *branch, const char **commit,
                         struct bb_error *err)
{
    struct bb_arena *arena = proposal->job->arena;
    const char *ref = bb_text_format(arena, "refs/heads/%s", branch);
    if (git(proposal, BB_TEXTS("ls-remote", "--", proposal->forge->url, ref), commit, err) < 0)
        return -1;
    *commit = bb_text_slice(arena, *commit, strcspn(*commit, "\t"));
    return 0;
}

/* Someone may have pushed a fix to the open pull request; and the same roll again is no news. */
static int check_old(const struct proposal *proposal, const char *old, const char *commit,
                     bool *same, struct bb_error *err)
{
    const struct bb_roll_forge *forge = proposal->forge;
    const char *was = NULL;
    const char *now = NULL;
    struct bb_pull pull;
    if (bb_github_find_pull(proposal->job->arena, forge->github, forge->repo, proposal->branch,
                            &pull, err) < 0 ||
        git(proposal,
            BB_TEXTS("fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
                     "--no-recurse-submodules", "--", forge->url,
                     bb_text_format(proposal->job->arena, "refs/heads/%s", proposal->branch)),
            NULL, err) < 0 ||
        git(proposal, BB_TEXTS("log", "-1", "--no-show-signature", "--format=%ce %T %P", old, "--"),
            &was, err) < 0 ||
        git(proposal,
            BB_TEXTS("log", "-1", "--no-show-signature", "--format=%ce %T %P", commit, "--"), &now,
            err) < 0)
        return -1;
    *same = strcmp(was, now) == 0;
    if (!pull.number || bb_text_starts(was, BOT_EMAIL " "))
        return 0;
    bb_fail(err, "someone has pushed to %s, and a new roll would undo their work",
            proposal->branch);
    return bb_error_hint(err, "merge or close its pull request, and run the same command again");
}

static int push(const struct proposal *proposal, const char *commit, struct bb_error *err)
{
    struct bb_arena *arena = proposal->job->arena;
    const char *old = NULL;
    bool same = false;
    if (remote_branch(proposal, proposal->branch, &old, err) < 0 ||
        (*old && check_old(proposal, old, commit, &same, err) < 0))
        return -1;
    if (same)
        return 0;
    const char *lease =
        bb_text_format(arena, "--force-with-lease=refs/heads/%s:%s", proposal->branch, old);
    const char *spec = bb_text_format(arena, "%s:refs/heads/%s", commit, proposal->branch);
    if (git(proposal,
            BB_TEXTS("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", lease, "--",
                     proposal->forge->url, spec),
            NULL, err) == 0)
        return 0;
    bb_error_wrap(err, "cannot push %s", proposal->branch);
    return bb_error_hint(err, "the token needs write access to contents and pull requests");
}

/* The branch that is checked out, if the remote has it, and otherwise the default one. */
static int choose_branches(struct proposal *proposal, const char *name, const char **base,
                           struct bb_error *err)
{
    struct bb_arena *arena = proposal->job->arena;
    const char *usual = proposal->forge->default_branch;
    const char *there = "";
    if (git(proposal, BB_TEXTS("branch", "--show-current"), base, err) < 0 ||
        (**base && remote_branch(proposal, *base, &there, err) < 0))
        return -1;
    if (!*there || bb_text_starts(*base, "bisectbot/"))
        *base = usual;
    proposal->branch = bb_text_format(arena, "bisectbot/roll-%s", name ? name : "all");
    if (!bb_text_equal(*base, usual))
        proposal->branch = bb_text_format(arena, "%s-on-%s", proposal->branch, *base);
    if (!*base || bb_text_equal(proposal->branch, usual) || !bb_git_is_ref_name(proposal->branch))
        return bb_fail_usage(err, "%s cannot be the branch of a pull request", proposal->branch);
    return 0;
}

int bb_roll_propose(const struct bb_job *job, const struct bb_roll_forge *forge,
                    const struct bb_roll_change *change, const struct bb_texts *secrets,
                    struct bb_roll *roll, struct bb_error *err)
{
    struct bb_arena *arena = job->arena;
    struct proposal proposal = {.job = job, .forge = forge};
    struct bb_render_options options = {
        .secrets = *secrets, .server_url = forge->access.server_url, .repo = forge->repo};
    struct bb_pull_draft draft = {.title = bb_roll_title(arena, roll),
                                  .body = bb_roll_markdown(arena, roll, &options)};
    const char *commit = NULL;
    struct bb_pull pull;
    bb_github_set_patience(forge->github, BB_PATIENCE_LONG);
    if (bb_github_git_env(arena, forge->github, &proposal.env, err) < 0 ||
        choose_branches(&proposal, roll->package, &draft.base_branch, err) < 0 ||
        make_commit(proposal, change, draft.title, &commit, err) < 0 ||
        push(&proposal, commit, err) < 0)
        return -1;
    draft.head_branch = proposal.branch;
    if (bb_github_put_pull(arena, forge->github, forge->repo, &draft, &pull, err) < 0)
        return -1;
    roll->pull = pull.number;
    roll->pull_url = pull.url;
    return 0;
}
