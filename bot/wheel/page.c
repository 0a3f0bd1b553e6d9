#include "page.h"

#include "bisectbot/base/json.h"
#include <jansson.h>

#include "bisectbot/net/url.h"

#include <libxml/HTMLparser.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINKS_MAX = 250000,
    NESTING_MAX = 512,
};

struct page {
    struct bb_arena *arena;
    struct bb_links *links;
    const char *base;
    htmlParserCtxtPtr parser;
    int depth;
    bool too_deep;
};

static const char *checked_digest(struct bb_arena *arena, const char *hex)
{
    return hex && bb_text_is_hex(hex, 64, 64) ? bb_text_lower(arena, hex) : NULL;
}

/* From "sha256=HEX", as fragments and attributes give it. */
static const char *digest_in(struct bb_arena *arena, const char *text)
{
    const char *hex = text ? strstr(text, "sha256=") : NULL;
    if (!hex)
        return NULL;
    hex += strlen("sha256=");
    return checked_digest(arena, bb_text_slice(arena, hex, strcspn(hex, "&")));
}

static const char *name_in(struct bb_arena *arena, const char *href)
{
    const char *path = bb_text_trim(arena, bb_text_slice(arena, href, strcspn(href, "?#")));
    const char *slash = strrchr(path, '/');
    return bb_url_unescape(arena, slash ? slash + 1 : path);
}

static void add_link(struct page *page, struct bb_link link)
{
    link.base = page->base;
    if (!link.name)
        link.name = name_in(page->arena, link.href);
    if (!link.sha256)
        link.sha256 = digest_in(page->arena, strchr(link.href, '#'));
    if (link.name && bb_text_ends(link.name, ".whl") && page->links->len <= LINKS_MAX)
        BB_PUSH(page->arena, page->links, link);
}

/* "" for one without a value. */
static const char *attribute(const xmlChar **attributes, const char *name)
{
    for (size_t i = 0; attributes && attributes[i]; i += 2)
        if (!strcmp((const char *)attributes[i], name))
            return attributes[i + 1] ? (const char *)attributes[i + 1] : "";
    return NULL;
}

static void add_anchor(struct page *page, const char *href, const xmlChar **attributes)
{
    const char *metadata = attribute(attributes, "data-core-metadata");
    if (!metadata)
        metadata = attribute(attributes, "data-dist-info-metadata");
    const char *requires_python = attribute(attributes, "data-requires-python");
    add_link(page, (struct bb_link){
                       .href = bb_text_copy(page->arena, href),
                       .metadata_sha256 = digest_in(page->arena, metadata),
                       .requires_python = bb_text_copy(page->arena, requires_python),
                       .yanked = attribute(attributes, "data-yanked") != NULL,
                       .has_metadata = metadata && strcmp(metadata, "false") != 0,
                   });
}

static void element_began(void *context, const xmlChar *name, const xmlChar **attributes)
{
    struct page *page = context;
    const char *href = attribute(attributes, "href");
    if (++page->depth > NESTING_MAX) {
        page->too_deep = true;
        xmlStopParser(page->parser);
    } else if (href && !strcmp((const char *)name, "a")) {
        add_anchor(page, href, attributes);
    } else if (href && !strcmp((const char *)name, "base")) {
        const char *base = bb_url_resolve(page->arena, page->base, href);
        if (base && bb_url_is_http(base))
            page->base = base;
    }
}

static void element_ended(void *context, const xmlChar *name)
{
    struct page *page = context;
    (void)name;
    page->depth--;
}

static int parse_html(struct page *page, const char *text, size_t len, struct bb_error *err)
{
    htmlSAXHandler handler = {.startElement = element_began, .endElement = element_ended};
    page->parser = htmlCreatePushParserCtxt(&handler, page, NULL, 0, NULL, XML_CHAR_ENCODING_UTF8);
    if (!page->parser)
        abort();
    htmlCtxtUseOptions(page->parser, HTML_PARSE_RECOVER | HTML_PARSE_NOERROR |
                                         HTML_PARSE_NOWARNING | HTML_PARSE_NONET |
                                         HTML_PARSE_IGNORE_ENC);
    /* The parser gives up without a word at a NUL or a stray byte, and later links would be lost.
     */
    const char *clean = bb_text_utf8(page->arena, text, len);
    htmlParseChunk(page->parser, clean, (int)strlen(clean), 1);
    htmlFreeParserCtxt(page->parser);
    return page->too_deep ? bb_fail(err, "its tags nest more than %d deep", NESTING_MAX) : 0;
}

static void add_file(struct page *page, const json_t *file)
{
    struct bb_arena *arena = page->arena;
    const json_t *yanked = json_object_get(file, "yanked");
    const json_t *metadata = json_object_get(file, "core-metadata");
    if (!metadata)
        metadata = json_object_get(file, "dist-info-metadata");
    struct bb_link link = {
        .name = bb_field_text(arena, file, "filename"),
        .href = bb_field_text(arena, file, "url"),
        .sha256 =
            checked_digest(arena, bb_field_text(arena, json_object_get(file, "hashes"), "sha256")),
        .metadata_sha256 = checked_digest(arena, bb_field_text(arena, metadata, "sha256")),
        .requires_python = bb_field_text(arena, file, "requires-python"),
        .yanked = json_is_true(yanked) || json_is_string(yanked),
        .has_metadata = json_is_true(metadata) || json_is_object(metadata),
    };
    if (link.href)
        add_link(page, link);
}

static int parse_json(struct page *page, const char *text, size_t len, struct bb_error *err)
{
    json_error_t problem;
    json_t *root = json_loadb(text, len, 0, &problem);
    if (!root)
        return bb_fail(err, "its JSON is damaged at line %d: %s", problem.line, problem.text);
    const json_t *files = json_object_get(root, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        add_file(page, json_array_get(files, i));
    bool understood = json_is_array(files) || json_is_array(json_object_get(root, "projects"));
    json_decref(root);
    return understood ? 0 : bb_fail(err, "its JSON has no list of files");
}

int bb_page_parse(struct bb_arena *arena, const char *url, const char *text, size_t len,
                  struct bb_links *links, struct bb_error *err)
{
    struct page page = {.arena = arena, .links = links, .base = url};
    size_t start = len >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    while (start < len && (unsigned char)text[start] <= ' ')
        start++;
    /* By its first byte, since files have no content type and mirrors often give a wrong one. */
    int status = start < len && text[start] == '{'
                     ? parse_json(&page, text + start, len - start, err)
                     : parse_html(&page, text + start, len - start, err);
    if (status == 0 && links->len > LINKS_MAX)
        return bb_fail(err, "it lists more than %d wheels", LINKS_MAX);
    return status;
}
