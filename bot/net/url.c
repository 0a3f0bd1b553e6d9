#include "bisectbot/net/url.h"

#include "bisectbot/base/buf.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>

bool bb_url_is_http(const char *url)
{
    return strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0;
}

/* This does without a parser, since the URL in a message may be the one that did not parse. */
const char *bb_url_shown(struct bb_arena *arena, const char *url)
{
    const char *separator = strstr(url, "://");
    if (!separator)
        return url;
    const char *host = separator + 3;
    size_t authority_len = strcspn(host, "/?#");
    /* A password with an unescaped slash in it ends the authority early, in a port that is none. */
    const char *colon = memchr(host, ':', authority_len);
    bool cut_short = colon && host[0] != '[' && !memchr(host, '@', authority_len) &&
                     colon + 1 + strspn(colon + 1, "0123456789") != host + authority_len;
    const char *at = memrchr(host, '@', cut_short ? strlen(host) : authority_len);
    const char *rest = at ? at + 1 : host;
    return bb_text_format(arena, "%.*s%.*s", (int)(host - url), url, (int)strcspn(rest, "?#"),
                          rest);
}

static const char *take(struct bb_arena *arena, char *text)
{
    const char *copy = bb_text_copy(arena, text);
    curl_free(text);
    return copy;
}

static CURLU *parse(const char *url)
{
    CURLU *parsed = curl_url();
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        return parsed;
    curl_url_cleanup(parsed);
    return NULL;
}

static const char *part_of(struct bb_arena *arena, const char *url, CURLUPart part, unsigned flags)
{
    CURLU *parsed = parse(url);
    char *text = NULL;
    if (parsed)
        curl_url_get(parsed, part, &text, flags);
    curl_url_cleanup(parsed);
    return take(arena, text);
}

const char *bb_url_host(struct bb_arena *arena, const char *url)
{
    const char *host = part_of(arena, url, CURLUPART_HOST, 0);
    return host ? bb_text_lower(arena, host) : NULL;
}

const char *bb_url_origin(struct bb_arena *arena, const char *url)
{
    const char *host = bb_url_host(arena, url);
    const char *port = part_of(arena, url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    if (!host || !port)
        return NULL;
    return bb_text_format(arena, "%s://%s:%s", part_of(arena, url, CURLUPART_SCHEME, 0), host,
                          port);
}

/* Browsers accept spaces and accents in a link, so pages have them. */
static const char *tidy_link(struct bb_arena *arena, const char *link)
{
    struct bb_buf tidy = {0};
    for (const char *at = bb_text_trim(arena, link); *at && *at != '#'; at++) {
        if (*at == ' ' || (unsigned char)*at >= 0x80)
            bb_buf_printf(&tidy, "%%%02X", (unsigned char)*at);
        else
            bb_buf_putc(&tidy, *at);
    }
    return bb_buf_finish(&tidy, arena);
}

const char *bb_url_resolve(struct bb_arena *arena, const char *base, const char *link)
{
    const char *tidy = tidy_link(arena, link);
    CURLU *parsed = parse(tidy_link(arena, base));
    char *text = NULL;
    if (parsed && (!tidy[0] || curl_url_set(parsed, CURLUPART_URL, tidy, 0) == CURLUE_OK))
        curl_url_get(parsed, CURLUPART_URL, &text, 0);
    const char *url = take(arena, text), *user = part_of(arena, base, CURLUPART_USER, 0);
    if (url && user && !part_of(arena, url, CURLUPART_USER, 0) &&
        bb_text_equal(bb_url_origin(arena, url), bb_url_origin(arena, base))) {
        curl_url_set(parsed, CURLUPART_USER, user, 0);
        curl_url_set(parsed, CURLUPART_PASSWORD, part_of(arena, base, CURLUPART_PASSWORD, 0), 0);
        curl_url_get(parsed, CURLUPART_URL, &text, 0);
        url = take(arena, text);
    }
    curl_url_cleanup(parsed);
    return url;
}

const char *bb_url_escape(struct bb_arena *arena, const char *text)
{
    return take(arena, curl_easy_escape(NULL, text, 0));
}

const char *bb_url_unescape(struct bb_arena *arena, const char *text)
{
    int len = 0;
    const char *plain = take(arena, curl_easy_unescape(NULL, text, 0, &len));
    if (!plain || strlen(plain) != (size_t)len)
        return NULL;
    for (const char *at = plain; *at; at++)
        if ((unsigned char)*at < ' ')
            return NULL;
    return plain;
}

const char *bb_url_from_path(struct bb_arena *arena, const char *path)
{
    return bb_text_format(arena, "file://%s",
                          bb_text_replace(arena, bb_url_escape(arena, path), "%2F", "/"));
}

const char *bb_url_to_path(struct bb_arena *arena, const char *url)
{
    if (strncasecmp(url, "file:", 5) != 0)
        return NULL;
    const char *path = part_of(arena, tidy_link(arena, url), CURLUPART_PATH, 0);
    return path ? bb_url_unescape(arena, path) : NULL;
}
