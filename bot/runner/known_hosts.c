#include "known_hosts.h"

#include "bisectbot/base/base64.h"

#include <fnmatch.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <string.h>

#define HASHED "|1|"

enum {
    PATTERN_MAX_BYTES = 1024
};

/* SALT|HMAC-SHA1 of the name. */
static bool hash_matches(struct bb_arena *arena, const char *hashed, const char *name)
{
    struct bb_texts parts = bb_text_split(arena, hashed, '|');
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned mac_len = 0;
    size_t salt_len = 0;
    const unsigned char *salt =
        parts.len == 2 ? bb_base64_decode(arena, parts.items[0], &salt_len) : NULL;
    return salt &&
           HMAC(EVP_sha1(), salt, (int)salt_len, (const unsigned char *)name, strlen(name), mac,
                &mac_len) &&
           !strcmp(bb_base64_encode(arena, mac, mac_len), parts.items[1]);
}

static bool hosts_match(struct bb_arena *arena, const char *hosts, const char *name)
{
    if (bb_text_starts(hosts, HASHED))
        return hash_matches(arena, hosts + strlen(HASHED), name);
    struct bb_texts patterns = bb_text_split(arena, bb_text_lower(arena, hosts), ',');
    bool matched = false;
    for (size_t i = 0; i < patterns.len; i++) {
        bool negated = patterns.items[i][0] == '!';
        /* Brackets are part of a name with a port. */
        const char *pattern = bb_text_replace(arena, patterns.items[i] + negated, "[", "\\[");
        if (strlen(pattern) > PATTERN_MAX_BYTES || fnmatch(pattern, name, 0) != 0)
            continue;
        if (negated)
            return false;
        matched = true;
    }
    return matched;
}

static struct bb_texts split_words(struct bb_arena *arena, const char *line)
{
    struct bb_texts words = {0};
    while (*(line += strspn(line, " \t\r")) && words.len < 4) {
        size_t len = strcspn(line, " \t\r");
        BB_PUSH(arena, &words, bb_text_slice(arena, line, len));
        line += len;
    }
    return words;
}

void bb_known_hosts_read(struct bb_arena *arena, const char *text, const char *name,
                         struct bb_known_host *host)
{
    struct bb_texts lines = bb_text_split(arena, text, '\n');
    name = bb_text_lower(arena, name);
    for (size_t i = 0; i < lines.len; i++) {
        struct bb_texts words = split_words(arena, lines.items[i]);
        if (words.len == 4 && !strcmp(words.items[0], "@revoked")) {
            BB_PUSH(arena, &host->revoked, words.items[3]);
        } else if (words.len >= 3 && !strchr("@#", words.items[0][0]) &&
                   hosts_match(arena, words.items[0], name)) {
            BB_PUSH(arena, &host->types, words.items[1]);
            BB_PUSH(arena, &host->keys, words.items[2]);
        }
    }
}
