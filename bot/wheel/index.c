/* Finds the page that lists a package. The configuration does not say whether an address is an
 * index, a project's page, a flat page or a folder, so the likely pages are tried in turn. */
#include "state.h"

#include "bisectbot/net/url.h"
#include "bisectbot/os/file.h"
#include "bisectbot/wheel/version.h"

#include <string.h>
#include <strings.h>

static const char accept_header[] = "Accept: application/vnd.pypi.simple.v1+json, "
                                    "application/vnd.pypi.simple.v1+html;q=0.5, text/html;q=0.1, "
                                    "*/*;q=0.01";

/* The search of one index. */
struct visit {
    struct bb_arena *arena;
    struct bb_catalog *catalog;
    const char *package;
    struct bb_links *found;
    struct bb_links page; /* the last one read */
    bool done;            /* a page had the package */
    bool readable;        /* some page was there */
    int refusal;          /* the status of the first one that was not */
    const char *refused_url;
};

static void note_missing(struct visit *visit, const char *url, int status)
{
    if (!visit->refusal) {
        visit->refusal = status;
        visit->refused_url = url;
    }
}

static int parse(struct visit *visit, const char *url, const char *text, size_t len,
                 struct bb_error *err)
{
    visit->readable = true;
    if (bb_page_parse(visit->arena, url, text, len, &visit->page, err) == 0)
        return 0;
    bb_error_wrap(err, "cannot read the page %s", bb_url_shown(visit->arena, url));
    return bb_error_hint(err, "check that wheels.index names an index of Python packages");
}

static struct bb_http_request page_request(struct bb_arena *arena, const struct bb_catalog *catalog,
                                           const char *url)
{
    struct bb_http_request request = bb_catalog_request(catalog, url);
    BB_PUSH(arena, &request.headers, accept_header);
    request.max_bytes = BB_PAGE_BYTES_MAX;
    return request;
}

static int read_remote(struct visit *visit, const char *url, struct bb_error *err)
{
    struct bb_http_request request = page_request(visit->arena, visit->catalog, url);
    struct bb_http_response response;
    if (bb_catalog_send(visit->arena, visit->catalog, &request, &response, err) < 0)
        return -1;
    if (response.status == 200)
        return parse(visit, response.url, response.body, response.body_len, err);
    note_missing(visit, url, response.status);
    return bb_status_is_gone(response.status) ? 0 : bb_fail_status(err, url, response.status);
}

static int read_folder(struct visit *visit, const char *dir, struct bb_error *err)
{
    struct bb_arena *arena = visit->arena;
    struct bb_texts names;
    visit->readable = true;
    int status = bb_dir_list(arena, dir, &names, err);
    for (size_t i = 0; i < names.len; i++) {
        const char *url = bb_url_from_path(arena, bb_path_join(arena, dir, names.items[i]));
        BB_PUSH(arena, &visit->page,
                (struct bb_link){.name = names.items[i], .base = url, .href = ""});
    }
    return status;
}

static int read_local(struct visit *visit, const char *path, struct bb_error *err)
{
    struct bb_arena *arena = visit->arena;
    const char *file = bb_dir_exists(path) ? bb_path_join(arena, path, "index.html") : path;
    struct bb_bytes text;
    if (!bb_file_exists(file))
        return bb_dir_exists(path) ? read_folder(visit, path, err) : 0;
    if (bb_file_read(arena, file, BB_PAGE_BYTES_MAX, &text, err) < 0)
        return -1;
    return parse(visit, bb_url_from_path(arena, file), text.data, text.len, err);
}

static bool is_of_package(struct bb_arena *arena, const struct bb_link *link, const char *package)
{
    if (strncasecmp(link->name, package, strcspn(package, "-")) != 0)
        return false;
    const char *name = bb_text_slice(arena, link->name, strcspn(link->name, "-"));
    return !strcmp(bb_package_normalize(arena, name), package);
}

static void keep_links(struct visit *visit)
{
    BB_EACH (const struct bb_link, link, &visit->page) {
        if (bb_text_ends(link->name, ".whl") && is_of_package(visit->arena, link, visit->package)) {
            BB_PUSH(visit->arena, visit->found, *link);
            visit->done = true;
        }
    }
}

static int try_page(struct visit *visit, const char *url, struct bb_error *err)
{
    if (visit->done)
        return 0;
    const char *path = bb_url_to_path(visit->arena, url);
    visit->page = (struct bb_links){0};
    int status = path ? read_local(visit, path, err) : read_remote(visit, url, err);
    keep_links(visit);
    return status;
}

/* An index's own page may list every package, so it is kept for the next one. */
static int try_own_page(struct visit *visit, const char *url, struct bb_error *err)
{
    struct bb_catalog *catalog = visit->catalog;
    if (visit->done)
        return 0;
    BB_EACH (const struct bb_shared_page, page, &catalog->shared_pages) {
        if (!strcmp(page->url, url)) {
            visit->page = page->links;
            visit->readable = true;
            keep_links(visit);
            return 0;
        }
    }
    struct visit first = {.arena = &catalog->arena, .catalog = catalog, .package = ""};
    const char *path = bb_url_to_path(visit->arena, url);
    if ((path ? read_local(&first, path, err) : read_remote(&first, url, err)) < 0)
        return -1;
    if (!first.readable) {
        note_missing(visit, url, first.refusal);
        return 0;
    }
    BB_PUSH(&catalog->arena, &catalog->shared_pages, (struct bb_shared_page){url, first.page});
    return try_own_page(visit, url, err);
}

/* An address cut before its last segment. Its query, which may hold a token, goes on every page. */
struct address {
    const char *parent, *last, *query;
};

static struct address split_address(struct bb_arena *arena, const char *url)
{
    size_t end = strcspn(url, "?#"), len = end;
    while (len && url[len - 1] == '/')
        len--;
    const char *path = bb_text_slice(arena, url, len), *last = bb_path_name(path);
    return (struct address){bb_text_slice(arena, path, (size_t)(last - path)), last, url + end};
}

static const char *page_below(struct bb_arena *arena, struct address at, const char *package)
{
    return bb_text_format(arena, "%s%s/%s/%s", at.parent, at.last, bb_url_escape(arena, package),
                          at.query);
}

void bb_index_first_page(struct bb_arena *arena, const struct bb_catalog *catalog,
                         const struct bb_index *index, const char *package,
                         struct bb_requests *requests)
{
    struct address at = split_address(arena, index->url);
    if (!bb_url_is_http(index->url) || bb_text_ends(at.last, ".whl"))
        return;
    bool one_page = index->kind == BB_INDEX_FLAT || bb_text_ends(at.last, ".html") ||
                    !strcmp(bb_package_normalize(arena, at.last), package);
    if (!one_page)
        BB_PUSH(arena, requests, page_request(arena, catalog, page_below(arena, at, package)));
    /* A commit's own page is not shared with other lookups, and is often the only one. */
    if (index->kind == BB_INDEX_COMMITS)
        BB_PUSH(arena, requests, page_request(arena, catalog, index->url));
}

static bool page_has(const struct visit *visit, const char *package)
{
    BB_EACH (const struct bb_link, link, &visit->page)
        if (is_of_package(visit->arena, link, package))
            return true;
    return false;
}

static void take_wheel(struct visit *visit, const char *url, const char *last)
{
    const char *name = bb_url_unescape(visit->arena, last);
    visit->readable = true;
    BB_PUSH(visit->arena, &visit->page,
            (struct bb_link){.name = name ? name : last, .base = url, .href = ""});
    keep_links(visit);
}

static int visit_index(struct visit *visit, const struct bb_index *index, struct bb_error *err)
{
    struct bb_arena *arena = visit->arena;
    struct address at = split_address(arena, index->url);
    const char *project = bb_package_normalize(arena, at.last);
    const char *name = bb_url_escape(arena, visit->package);
    const char *below = page_below(arena, at, visit->package);
    const char *beside = bb_text_format(arena, "%s%s/%s", at.parent, name, at.query);
    if (bb_text_ends(at.last, ".whl")) {
        take_wheel(visit, index->url, at.last);
        return 0;
    }
    if (index->kind == BB_INDEX_FLAT || bb_text_ends(at.last, ".html")) {
        visit->readable = index->kind == BB_INDEX_FLAT;
        return try_own_page(visit, index->url, err);
    }
    /* The top page of such an index names every project there is, and no wheel. */
    if (index->kind == BB_INDEX_SIMPLE ||
        (bb_url_is_http(index->url) && bb_text_ends(at.last, "simple"))) {
        int status = try_page(visit, below, err);
        visit->readable = visit->readable || visit->refusal != 403;
        return status;
    }
    bool own_page = !strcmp(project, visit->package);
    if ((own_page && try_own_page(visit, index->url, err) < 0) || try_page(visit, below, err) < 0 ||
        (!own_page && try_own_page(visit, index->url, err) < 0))
        return -1;
    /* Another project's page, as when a sibling is looked for at the upstream's. */
    return !own_page && page_has(visit, project) ? try_page(visit, beside, err) : 0;
}

int bb_index_read(struct bb_arena *arena, struct bb_catalog *catalog, const struct bb_index *index,
                  const char *package, struct bb_links *links, struct bb_error *err)
{
    struct visit visit = {.arena = arena, .catalog = catalog, .package = package, .found = links};
    return visit_index(&visit, index, err);
}

static int fail_missing(const struct visit *visit, const struct bb_index *index,
                        struct bb_error *err)
{
    if (visit->refusal)
        return bb_fail_status(err, visit->refused_url, visit->refusal);
    bb_fail_usage(err, "there is no index at '%s'", bb_url_to_path(visit->arena, index->url));
    return bb_error_hint(err, "check wheels.index");
}

int bb_indexes_read(struct bb_arena *arena, struct bb_catalog *catalog, const char *package,
                    struct bb_links *links, const char **refused_by, struct bb_error *err)
{
    bool unread = false, any_read = false;
    struct bb_indexes indexes = bb_catalog_indexes_of(arena, catalog, package);
    if (!indexes.len && bb_catalog_has_commit_index(catalog, package))
        return 0;
    if (!indexes.len) {
        /* An interruption also keeps pip from answering. */
        if (bb_loop_sleep(catalog->options.loop, 0, err) < 0)
            return -1;
        bb_fail_usage(err, "no index is configured, and pip names none");
        return bb_error_hint(err, "set wheels.index");
    }
    BB_EACH (const struct bb_index, index, &indexes) {
        struct visit visit = {
            .arena = arena, .catalog = catalog, .package = package, .found = links};
        if (visit_index(&visit, index, err) < 0)
            return -1;
        any_read |= visit.readable;
        if (visit.readable)
            continue;
        fail_missing(&visit, index, err);
        if (!visit.refusal)
            return -1;
        unread = true;
        if (visit.refusal == 403)
            *refused_by = bb_url_shown(arena, index->url);
    }
    /* "There is no such wheel" is a verdict, and an index that shows nothing cannot give it. */
    bool own = indexes.items[0].package || !catalog->options.pip_dir;
    if (unread && !links->len && (own || !any_read))
        return -1;
    /* The upstream's index is expected to lack most other packages. */
    if (*refused_by && own)
        bb_warn(&catalog->options.sink, "%s answered HTTP 403 for %s; using the other indexes",
                *refused_by, package);
    return 0;
}
