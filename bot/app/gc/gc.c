#include "sweep.h"

#include "bisectbot/base/units.h"
#include "bisectbot/wheel/cache.h"

#include <string.h>
#include <time.h>

enum {
    MEMO_DAYS = 180
};

struct bb_texts bb_sweep_list(struct bb_sweep *sweep, const char *dir)
{
    struct bb_arena *arena = &sweep->arena;
    const char *path = bb_path_join(arena, sweep->context->state_dir, dir);
    struct bb_texts names;
    struct bb_error ignored;
    bb_dir_list(arena, path, &names, &ignored);
    for (size_t i = 0; i < names.len; i++)
        names.items[i] = bb_path_join(arena, path, names.items[i]);
    return names;
}

static int64_t tree_bytes(const char *path)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return 0;
    if (!S_ISDIR(info.st_mode))
        return info.st_size;
    struct bb_arena arena = {0};
    struct bb_texts names;
    struct bb_error ignored;
    int64_t bytes = 0;
    bb_dir_list(&arena, path, &names, &ignored);
    for (size_t i = 0; i < names.len; i++)
        bytes += tree_bytes(bb_path_join(&arena, path, names.items[i]));
    bb_arena_release(&arena);
    return bytes;
}

int bb_sweep_remove(const struct bb_sweep *sweep, const char *path, struct bb_gc_amount *amount,
                    struct bb_error *err)
{
    amount->bytes += tree_bytes(path);
    return sweep->options->dry_run ? 0 : bb_tree_remove(path, err);
}

int64_t bb_gc_limit(const struct bb_context *context)
{
    if (context->config)
        return context->config->cache.max_bytes;
    static const char least[] = "upstream: {repo: /}";
    struct bb_arena arena = {0};
    struct bb_config defaults;
    struct bb_error ignored;
    int status = bb_config_parse(&arena, "", least, strlen(least), "/", &defaults, &ignored);
    bb_arena_release(&arena);
    return status == 0 ? defaults.cache.max_bytes : INT64_MAX;
}

int bb_gc(const struct bb_context *context, const struct bb_gc_options *options,
          struct bb_gc_result *result, struct bb_error *err)
{
    struct bb_sweep sweep = {
        .context = context, .options = options, .result = result, .now_s = time(NULL)};
    *result = (struct bb_gc_result){0};
    /* The blobs come last: they need the database, which a full disk may keep from opening. */
    bool swept = bb_sweep_downloads(&sweep, err) == 0 && bb_sweep_work(&sweep, err) == 0 &&
                 bb_sweep_blobs(&sweep, err) == 0;
    if (swept && !options->dry_run)
        bb_wheel_cache_forget(context->state_dir, sweep.now_s - (int64_t)MEMO_DAYS * BB_DAY_S);
    bb_arena_release(&sweep.arena);
    return swept ? 0 : bb_error_wrap(err, "cannot trim the caches");
}

void bb_gc_after_job(const struct bb_context *context)
{
    struct bb_arena arena = {0};
    struct bb_gc_options options = {.max_bytes = bb_gc_limit(context)};
    struct bb_gc_result result;
    struct bb_error err;
    if (bb_gc(context, &options, &result, &err) < 0)
        bb_warn(&context->sink, "%s", bb_error_line(&arena, &err));
    else if (result.blobs.count)
        bb_detail(&context->sink, "trimmed %s from the cache",
                  bb_size_text(&arena, result.blobs.bytes));
    bb_arena_release(&arena);
}
