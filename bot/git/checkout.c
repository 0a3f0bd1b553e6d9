#include "bisectbot/git/checkout.h"

int bb_checkout_git(struct bb_arena *arena, const struct bb_context *context, struct bb_texts args,
                    const char **out, struct bb_error *err)
{
    struct bb_git_call call = {
        .args = bb_text_split(arena, "-c core.quotePath=false -c log.showSignature=false", ' '),
        .dir = context->dir,
        .user_config = true,
    };
    bb_texts_append(arena, &call.args, args);
    return bb_git_run(arena, context->loop, &call, out, err);
}

int bb_checkout_open(const struct bb_context *context, struct bb_repo **repo, struct bb_error *err)
{
    if (bb_repo_open_checkout(context->dir, repo, err) < 0)
        return -1;
    struct bb_arena arena = {0};
    bool bare = !*repo && bb_file_exists(bb_path_join(&arena, context->dir, "HEAD")) &&
                bb_dir_exists(bb_path_join(&arena, context->dir, "objects")) &&
                bb_dir_exists(bb_path_join(&arena, context->dir, "refs"));
    bb_arena_release(&arena);
    return bare ? bb_repo_open(context->dir, repo, err) : 0;
}
