#include "bisectbot/git/patches.h"

#include "bisectbot/git/bare.h"
#include "patch_reader.h"
#include "program.h"

/* What git calls the start of a definition, in any language. Its own rule, a letter in the first
 * column, would take a label for one and miss a method and an entry of a YAML list. */
static const char HEADINGS[] =
    "diff.default.xfuncname=^([A-Za-z_][A-Za-z0-9_]*([^A-Za-z0-9_:]|::).*|- [a-z]+: .*|"
    "[ \t]+(async |pub )?(def|fn|class) .*)$";

struct reading {
    const struct bb_patch_handlers *handlers;
    struct bb_patch_reader reader;
    size_t begun; /* commits */
};

static void on_commit(void *context, const char *id)
{
    struct reading *reading = context;
    reading->begun++;
    reading->handlers->commit(reading->handlers->context, id);
}

static void on_item(void *context, const struct bb_patch_item *item)
{
    struct reading *reading = context;
    reading->handlers->item(reading->handlers->context, item);
}

static void on_patches(void *context, const char *data, size_t len)
{
    bb_patch_reader_feed(&((struct reading *)context)->reader, data, len);
}

static int read_patches(struct bb_loop *loop, const struct bb_repo *repo,
                        const struct bb_texts *commits, struct reading *reading,
                        struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_git_call call = {
        .args = BB_TEXTS(BB_GIT_SMALL_MEMORY, "-c", HEADINGS, "-c", "core.quotePath=false", "log",
                         "--stdin", "--no-walk=unsorted", "--format=tformat:commit %H", "--cc",
                         "--root", "--unified=0", "--no-prefix", "--find-renames", "-l200",
                         "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature"),
        .git_dir = bb_repo_path(repo),
        .dir = "/",
        .env = BB_TEXTS("GIT_FLUSH=0"),
        .input = bb_text_format(&arena, "%s\n", bb_texts_join(&arena, commits, "\n")),
    };
    reading->reader = (struct bb_patch_reader){.handlers = {on_commit, on_item, reading}};
    int status = bb_git_stream(
        loop, &call, &(struct bb_git_stream){.output = on_patches, .context = reading}, err);
    bb_patch_reader_finish(&reading->reader);
    bb_arena_release(&arena);
    return status;
}

int bb_patches_stream(struct bb_loop *loop, struct bb_repo *repo, const struct bb_texts *commits,
                      const struct bb_patch_handlers *handlers, struct bb_error *err)
{
    static const char *const MISSING_FILE[] = {"unable to read", "unable to get object type"};
    for (size_t done = 0; done < commits->len;) {
        struct bb_texts rest = {.items = commits->items + done, .len = commits->len - done};
        struct reading reading = {.handlers = handlers};
        if (read_patches(loop, repo, &rest, &reading, err) == 0)
            break;
        if (!bb_error_mentions(err, MISSING_FILE, BB_COUNT(MISSING_FILE)))
            return bb_error_wrap(err, "cannot read the changes of the range");
        done += BB_MAX(reading.begun, 1);
    }
    return 0;
}
