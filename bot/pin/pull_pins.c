#include "bisectbot/pin/pull_pins.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/base/map.h"
#include "bisectbot/git/bare.h"
#include "bisectbot/git/program.h"
#include "bisectbot/pin/file.h"

#include <inttypes.h>
#include <string.h>

enum {
    ID_LEN = 40,
    PIN_FILE_MAX = 4096,
    CACHE_MAX = 64 << 20,
    BRANCH_MAX = 5000, /* commits of one pull request */
    FETCH_TIMEOUT_MS = 30 * 60 * 1000,
};

struct pull {
    int64_t number;
    const char *head;
};

struct node {
    const char *parents; /* ids, each after a space */
    const char *path;    /* of the pin, if the commit sets one */
    int64_t upstream_pr;
    int64_t visitor; /* the last pull request whose walk came by */
    bool mainline;
};

struct index {
    struct bb_arena *arena;
    const struct bb_pull_pin_options *options;
    struct bb_repo *repo;
    const char *refs; /* as git lists them */
    BB_VEC(struct pull) pulls;
    struct bb_map open;
    struct bb_texts branches;
    BB_VEC(struct node) nodes;
    struct bb_map by_id;
    struct bb_pull_pins *pins;
};

static int git_lines(const struct index *index, struct bb_texts args, const char *input,
                     struct bb_texts *lines, struct bb_error *err)
{
    struct bb_git_call call = {.args = args, .git_dir = bb_repo_path(index->repo), .input = input};
    const char *out = NULL;
    if (bb_git_run(index->arena, index->options->loop, &call, &out, err) < 0)
        return -1;
    *lines = bb_text_split(index->arena, out, '\n');
    return 0;
}

static void add_ref(struct index *index, const char *line)
{
    struct bb_arena *arena = index->arena;
    struct bb_texts parts = bb_text_split(arena, line, '/');
    const char *id = bb_text_slice(arena, line, strcspn(line, " "));
    int64_t number = 0;
    if (!strstr(line, " refs/pull/"))
        bb_texts_add(arena, &index->branches, id);
    else if (parts.len != 4 || !bb_text_to_count(parts.items[2], &number) || !number)
        return;
    else if (strcmp(parts.items[3], "head") == 0)
        BB_PUSH(arena, &index->pulls, (struct pull){number, id});
    else if (strcmp(parts.items[3], "merge") == 0)
        bb_map_insert(arena, &index->open, &number, sizeof(number));
}

static int list_refs(struct index *index, struct bb_error *err)
{
    struct bb_texts lines;
    if (git_lines(index,
                  BB_TEXTS("for-each-ref", "--format=%(objectname) %(refname)", "refs/pull",
                           "refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD",
                           "refs/remotes/origin/main", "refs/remotes/origin/master"),
                  NULL, &lines, err) < 0)
        return -1;
    BB_EACH (const char *, line, &lines)
        add_ref(index, *line);
    index->refs = bb_texts_join(index->arena, &lines, "\n");
    const char *head = NULL;
    if (!index->branches.len && bb_repo_resolve(index->arena, index->repo, "HEAD", &head, err) < 0)
        return -1;
    if (head)
        BB_PUSH(index->arena, &index->branches, head);
    return 0;
}

static struct node *node_of(const struct index *index, const char *id)
{
    const size_t *at =
        strnlen(id, ID_LEN) == ID_LEN ? bb_map_find(&index->by_id, id, ID_LEN) : NULL;
    return at ? &index->nodes.items[*at] : NULL;
}

static int load_graph(struct index *index, const char *tips, struct bb_error *err)
{
    struct bb_texts lines;
    if (git_lines(index, BB_TEXTS("rev-list", "--parents", "--stdin"), tips, &lines, err) < 0)
        return -1;
    BB_EACH (const char *, line, &lines) {
        if (strlen(*line) < ID_LEN)
            continue;
        *bb_map_insert(index->arena, &index->by_id, *line, ID_LEN) = index->nodes.len;
        BB_PUSH(index->arena, &index->nodes, (struct node){.parents = *line + ID_LEN});
    }
    /* Only first parents, so that a branch that was merged whole keeps its own commits. */
    if (git_lines(index, BB_TEXTS("rev-list", "--first-parent", "--stdin"),
                  bb_texts_join(index->arena, &index->branches, "\n"), &lines, err) < 0)
        return -1;
    BB_EACH (const char *, line, &lines) {
        struct node *node = node_of(index, *line);
        if (node)
            node->mainline = true;
    }
    return 0;
}

/* A file that is huge, or that a partial clone lacks, names nothing. */
static void read_pin(struct index *index, const char *commit, const char *path)
{
    struct node *node = node_of(index, commit);
    struct bb_bytes bytes;
    struct bb_error unreadable;
    if (!node || node->upstream_pr ||
        bb_repo_read_file(index->arena, index->repo, commit, path, PIN_FILE_MAX, &bytes,
                          &unreadable) < 0 ||
        !bytes.data)
        return;
    node->path = path;
    node->upstream_pr = bb_pin_pull_request(index->arena, &bytes);
    if (node->upstream_pr && node->mainline)
        BB_PUSH(
            index->arena, index->pins,
            (struct bb_pull_pin){.upstream_pr = node->upstream_pr, .head = commit, .path = path});
}

static int load_pin_changes(struct index *index, const char *tips, struct bb_error *err)
{
    const char *file = index->options->file;
    const char *spec =
        bb_text_format(index->arena, strchr(file, '/') ? ":(literal)%s" : ":(glob)**/%s", file);
    struct bb_texts lines;
    if (git_lines(index,
                  BB_TEXTS("-c", "core.quotePath=false", "log", "--stdin", "--full-history",
                           "--root", "--no-merges", "--no-renames", "--no-follow",
                           "--no-show-signature", "--diff-filter=AM", "--name-status",
                           "--format=%H", "--", spec),
                  tips, &lines, err) < 0)
        return -1;
    const char *commit = "";
    BB_EACH (const char *, line, &lines) {
        if (bb_text_is_hex(*line, ID_LEN, ID_LEN))
            commit = *line;
        else if (strchr(*line, '\t'))
            read_pin(index, commit, strchr(*line, '\t') + 1);
    }
    return 0;
}

static void add_pin(struct index *index, size_t first, struct bb_pull_pin pin)
{
    for (size_t i = first; i < index->pins->len; i++)
        if (index->pins->items[i].upstream_pr == pin.upstream_pr)
            return;
    BB_PUSH(index->arena, index->pins, pin);
}

static void walk_pull(struct index *index, const struct pull *pull, struct bb_texts *stack)
{
    size_t first = index->pins->len;
    stack->len = 0;
    BB_PUSH(index->arena, stack, pull->head);
    for (size_t seen = 0; stack->len && seen < BRANCH_MAX; seen++) {
        struct node *node = node_of(index, stack->items[--stack->len]);
        if (!node || node->mainline || node->visitor == pull->number)
            continue;
        node->visitor = pull->number;
        if (node->upstream_pr)
            add_pin(index, first,
                    (struct bb_pull_pin){node->upstream_pr, pull->number, pull->head, node->path,
                                         false});
        for (const char *at = strchr(node->parents, ' '); at; at = strchr(at + 1, ' '))
            BB_PUSH(index->arena, stack, at + 1);
    }
}

static int build(struct index *index, struct bb_error *err)
{
    if (index->pulls.len)
        bb_info(&index->options->sink, "Reading %s in %zu pull request%s", index->options->file,
                index->pulls.len, bb_text_plural(index->pulls.len));
    struct bb_buf list = {0};
    BB_EACH (const struct pull, pull, &index->pulls)
        bb_buf_printf(&list, "%s\n", pull->head);
    BB_EACH (const char *, branch, &index->branches)
        bb_buf_printf(&list, "%s\n", *branch);
    const char *tips = bb_buf_finish(&list, index->arena);
    if (load_graph(index, tips, err) < 0 || load_pin_changes(index, tips, err) < 0)
        return -1;
    struct bb_texts stack = {0};
    BB_EACH (const struct pull, pull, &index->pulls)
        walk_pull(index, pull, &stack);
    return 0;
}

/* The cache is a key, and then a line for each pin. Anything amiss in it means that it is stale. */
static bool read_cache(struct index *index, const char *path, const char *key)
{
    struct bb_bytes bytes;
    struct bb_error absent;
    if (bb_file_read(index->arena, path, CACHE_MAX, &bytes, &absent) < 0 ||
        !bb_text_starts(bytes.data, key) || !bb_text_ends(bytes.data, "\nend\n"))
        return false;
    struct bb_texts lines = bb_text_split(index->arena, bytes.data, '\n');
    struct bb_pull_pins pins = {0};
    for (size_t i = 1; i + 1 < lines.len; i++) {
        struct bb_texts fields = bb_text_split(index->arena, lines.items[i], '\t');
        struct bb_pull_pin pin = {0};
        if (fields.len != 4 || !bb_text_to_count(fields.items[0], &pin.upstream_pr) ||
            !bb_text_to_count(fields.items[1], &pin.pr) ||
            !bb_text_is_hex(fields.items[2], ID_LEN, ID_LEN))
            return false;
        pin.head = fields.items[2];
        pin.path = fields.items[3];
        BB_PUSH(index->arena, &pins, pin);
    }
    *index->pins = pins;
    return true;
}

static void write_cache(const struct index *index, const char *path, const char *key)
{
    struct bb_buf text = {0};
    struct bb_error problem;
    bb_buf_printf(&text, "%s\n", key);
    BB_EACH (const struct bb_pull_pin, pin, index->pins)
        bb_buf_printf(&text, "%" PRId64 "\t%" PRId64 "\t%s\t%s\n", pin->upstream_pr, pin->pr,
                      pin->head, pin->path);
    bb_buf_puts(&text, "end\n");
    if (bb_file_write(path, text.data, text.len, &problem) < 0)
        bb_detail(&index->options->sink, "%s", bb_error_line(index->arena, &problem));
    bb_buf_release(&text);
}

static int load(struct index *index, struct bb_error *err)
{
    struct bb_arena *arena = index->arena;
    const char *repo = bb_repo_path(index->repo);
    const char *path = bb_text_format(arena, "%s/pulls/%.16s.txt", index->options->state_dir,
                                      bb_digest_of(arena, repo, strlen(repo)));
    struct bb_digest *digest = bb_digest_new();
    bb_digest_field(digest, index->options->file);
    bb_digest_field(digest, index->refs);
    bb_digest_fields(digest, &index->branches);
    const char *key = bb_digest_finish(digest, arena);
    if (index->branches.len && !read_cache(index, path, key)) {
        if (build(index, err) < 0)
            return -1;
        write_cache(index, path, key);
    }
    BB_EACH (struct bb_pull_pin, pin, index->pins)
        pin->closed = index->open.len && !bb_map_find(&index->open, &pin->pr, sizeof(pin->pr));
    return 0;
}

struct fetch {
    struct bb_arena *arena;
    const struct bb_bare *bare;
    const char *url, *dir;
};

/* What an earlier fetch brought is still worth reading when this one fails. */
static int fetch_pulls(void *context, struct bb_error *err)
{
    const struct fetch *fetch = context;
    const char *shown = bb_git_public_url(fetch->arena, fetch->url);
    bb_info(&fetch->bare->sink, "Fetching the pull requests of %s", shown);
    struct bb_git_call call = {
        .args = BB_TEXTS("fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head",
                         "--update-head-ok", "--", fetch->url, "+HEAD:refs/heads/main",
                         "+refs/pull/*:refs/pull/*"),
        .git_dir = fetch->bare->path,
        .dir = fetch->dir,
        .timeout_ms = FETCH_TIMEOUT_MS,
        .user_config = true,
    };
    if (bb_git_run(fetch->arena, fetch->bare->loop, &call, NULL, err) == 0)
        return 0;
    if (err->kind == BB_ERROR_CANCELLED)
        return -1;
    bb_warn(&fetch->bare->sink, "cannot fetch the pull requests of %s: %s", shown,
            bb_error_line(fetch->arena, err));
    return 0;
}

/* The caller frees `*copy`, also after an error. */
static int copy_remote(const struct index *index, const char *url, struct bb_repo **copy,
                       struct bb_error *err)
{
    struct bb_arena *arena = index->arena;
    const struct bb_pull_pin_options *options = index->options;
    struct bb_bare bare = bb_bare_at(arena, options->loop, &options->sink, options->state_dir,
                                     bb_git_public_url(arena, url), "-pulls");
    struct fetch fetch = {arena, &bare, url, bb_path_parent(arena, bb_repo_path(index->repo))};
    int status = bb_bare_lock(&bare, err);
    if (status == 0)
        status = bb_bare_update(&bare, copy, fetch_pulls, &fetch, err);
    bb_bare_unlock(&bare);
    return status;
}

int bb_pull_pins_load(struct bb_arena *arena, struct bb_repo *checkout,
                      const struct bb_pull_pin_options *options, struct bb_pull_pins *pins,
                      struct bb_error *err)
{
    *pins = (struct bb_pull_pins){0};
    struct index own = {.arena = arena, .options = options, .repo = checkout, .pins = pins};
    struct index remote = own;
    remote.repo = NULL;
    if (list_refs(&own, err) < 0)
        return -1;
    const char *url = own.pulls.len ? NULL : bb_repo_remote_url(arena, checkout);
    int status = url ? copy_remote(&own, url, &remote.repo, err) : 0;
    if (status == 0 && remote.repo)
        status = list_refs(&remote, err);
    if (status == 0)
        status = load(remote.pulls.len ? &remote : &own, err);
    bb_repo_free(remote.repo);
    return status;
}
