#include "page.h"

#include "bisectbot/report/escape.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define GITHUB "https://github.com"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
    SHORT_COMMIT = 7,
    REPO_MAX = 140,
    COMMIT_MAX = 64,
};

/* Secrets go first: half of one would no longer be recognised. */
const char *bb_page_clip(const struct bb_page *page, const char *line)
{
    line = bb_escape_terminal(
        page->arena, bb_redact_values(page->arena, line ? line : "", &page->options.secrets));
    size_t len = page->limits.line_bytes;
    if (strlen(line) <= len)
        return line;
    while (len && ((unsigned char)line[len] & 0xc0) == 0x80)
        len--;
    return bb_text_format(page->arena, "%.*s…", (int)len, line);
}

const char *bb_page_text(const struct bb_page *page, const char *text)
{
    text = bb_page_clip(page, text);
    return page->markdown ? bb_markdown_text(page->arena, text)
                          : bb_text_replace(page->arena, text, "\n", " ");
}

const char *bb_page_code(const struct bb_page *page, const char *text)
{
    return page->markdown ? bb_markdown_code(page->arena, bb_page_clip(page, text))
                          : bb_page_text(page, text);
}

const char *bb_page_strong(const struct bb_page *page, const char *markup)
{
    if (page->markdown)
        return bb_text_format(page->arena, "**%s**", markup);
    return page->options.color ? bb_text_format(page->arena, "\033[1m%s\033[0m", markup) : markup;
}

const char *bb_page_count(const struct bb_page *page, size_t count, const char *noun)
{
    return bb_text_format(page->arena, "%zu %s%s", count, noun, bb_text_plural(count));
}

static bool is_repo(const char *repo)
{
    size_t owner = repo ? strspn(repo, NAME_LETTERS) : 0;
    if (!owner || repo[owner] != '/' || strlen(repo) > REPO_MAX)
        return false;
    size_t name = strspn(repo + owner + 1, NAME_LETTERS);
    return name && !repo[owner + 1 + name];
}

static bool is_here(const struct bb_page *page, const char *repo)
{
    return repo && page->options.repo && strcasecmp(repo, page->options.repo) == 0;
}

/* A project on a server of its own still pins an upstream on github.com, unless it owns that too.
 */
static const char *server(const struct bb_page *page, const char *repo)
{
    const struct bb_render_options *options = &page->options;
    bool same_owner =
        options->repo && strncasecmp(repo, options->repo, strcspn(repo, "/") + 1) == 0;
    return options->server_url && same_owner ? options->server_url : GITHUB;
}

const char *bb_page_commit(const struct bb_page *page, const char *commit, const char *repo)
{
    if (!commit || !bb_text_is_hex(commit, SHORT_COMMIT, COMMIT_MAX))
        return bb_page_code(page, commit ? commit : "unknown");
    const char *shown = bb_page_code(page, bb_text_slice(page->arena, commit, SHORT_COMMIT));
    if (!page->markdown || !is_repo(repo))
        return shown;
    return bb_text_format(page->arena, "[%s](%s/%s/commit/%s)", shown, server(page, repo), repo,
                          commit);
}

/* Another project's pull request must not get a backlink each night. GitHub makes none for a link
 * through its redirect host; where there is no such host, it is named and not linked. */
static const char *pull_request(const struct bb_page *page, const struct bb_change *change)
{
    const char *number = bb_text_format(page->arena, "#%" PRId64, change->pr);
    if (is_here(page, change->repo))
        return number;
    if (!is_repo(change->repo))
        return bb_page_code(page, number);
    const char *name = bb_text_format(page->arena, "%s%s", change->repo, number);
    if (!page->markdown || !bb_text_equal(server(page, change->repo), GITHUB))
        return bb_page_code(page, name);
    return bb_text_format(page->arena, "[%s](https://redirect.github.com/%s/pull/%" PRId64 ")",
                          bb_text_replace(page->arena, name, "_", "\\_"), change->repo, change->pr);
}

/* The pull request is shown beside it, so its number need not be there twice. */
static const char *short_subject(struct bb_arena *arena, const struct bb_change *change)
{
    const char *ending = bb_text_format(arena, " (#%" PRId64 ")", change->pr);
    if (!bb_text_ends(change->subject, ending))
        return change->subject;
    return bb_text_slice(arena, change->subject, strlen(change->subject) - strlen(ending));
}

const char *bb_page_change(const struct bb_page *page, const struct bb_change *change)
{
    struct bb_texts parts = {0};
    if (change->commit || !change->pr)
        BB_PUSH(page->arena, &parts, bb_page_commit(page, change->commit, change->repo));
    else
        BB_PUSH(page->arena, &parts, pull_request(page, change));
    if (change->subject)
        BB_PUSH(page->arena, &parts, bb_page_code(page, short_subject(page->arena, change)));
    if (change->commit && change->pr)
        BB_PUSH(page->arena, &parts,
                bb_text_format(page->arena, "(%s)", pull_request(page, change)));
    return bb_texts_join(page->arena, &parts, " ");
}
