/* The marker: <!-- bisectbot KIND NAME=VALUE... --> as a comment's first line. */
#include "bisectbot/github/thread.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/net/url.h"

#include <string.h>

static const char opening[] = "<!-- bisectbot ", closing[] = " -->";

static const char *const kind_names[] = {
    [BB_NOTE_REPORT] = "report",       [BB_NOTE_PROGRESS] = "progress", [BB_NOTE_PAUSED] = "paused",
    [BB_NOTE_CANCELLED] = "cancelled", [BB_NOTE_ANSWER] = "answer",     [BB_NOTE_REPLY] = "reply",
    [BB_NOTE_GREEN] = "green",         [BB_NOTE_TRACKING] = "tracking",
};

const char *bb_note_key(struct bb_arena *arena, const char *name, const char *value)
{
    /* Escaped, a value has no space to end the key and no '>' to end the marker. */
    return bb_text_format(arena, "%s=%s", name, bb_url_escape(arena, value));
}

const char *bb_note_value(struct bb_arena *arena, const struct bb_note *note, const char *name)
{
    size_t len = strlen(name);
    for (size_t i = 0; i < note->keys.len; i++) {
        const char *key = note->keys.items[i];
        if (bb_text_starts(key, name) && key[len] == '=')
            return bb_url_unescape(arena, key + len + 1);
    }
    return NULL;
}

bool bb_note_has(const struct bb_note *note, const char *key)
{
    return key && bb_texts_contain(&note->keys, key);
}

const char *bb_note_body(struct bb_arena *arena, const struct bb_note *note)
{
    /* A character that is cut in two grows to three bytes for each that is left of it. */
    struct bb_buf body = {.limit = BB_NOTE_MAX - 8};
    bb_buf_printf(&body, "%s%s", opening, kind_names[note->kind]);
    for (size_t i = 0; i < note->keys.len; i++)
        if (body.len + strlen(note->keys.items[i]) < BB_MARKER_MAX)
            bb_buf_printf(&body, " %s", note->keys.items[i]);
    bb_buf_printf(&body, "%s\n", closing);
    bb_buf_puts(&body, bb_text_utf8(arena, note->text, strlen(note->text)));
    const char *text = bb_text_utf8(arena, body.data, body.len);
    bb_buf_release(&body);
    return text;
}

bool bb_note_parse(struct bb_arena *arena, const char *body, struct bb_note *note)
{
    if (!body || !bb_text_starts(body, opening))
        return false;
    const char *start = body + strlen(opening), *end = strstr(start, closing);
    if (!end || end == start)
        return false;
    struct bb_texts words =
        bb_text_split(arena, bb_text_slice(arena, start, (size_t)(end - start)), ' ');
    end += strlen(closing);
    *note = (struct bb_note){.text = bb_text_copy(arena, end + strspn(end, "\r\n"))};
    for (size_t i = 1; i < words.len; i++)
        BB_PUSH(arena, &note->keys, words.items[i]);
    for (size_t kind = 0; kind < BB_COUNT(kind_names); kind++) {
        if (bb_text_equal(words.items[0], kind_names[kind])) {
            note->kind = (enum bb_note_kind)kind;
            return true;
        }
    }
    return false;
}
