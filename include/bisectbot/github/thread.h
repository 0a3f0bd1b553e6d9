/* The bot's own comments on one issue, here called notes. Each starts with a hidden marker that
 * says what it is about, so the issue itself records what has been done, on any machine. */
#pragma once

#include "bisectbot/github/issues.h"

enum {
    BB_NOTE_MAX = 65535, /* bytes, with the marker */
    BB_MARKER_MAX = 5000,
};

enum bb_note_kind {
    BB_NOTE_REPORT, /* from `run --post` */
    BB_NOTE_PROGRESS,
    BB_NOTE_PAUSED,
    BB_NOTE_CANCELLED,
    BB_NOTE_ANSWER,
    BB_NOTE_REPLY,
    BB_NOTE_GREEN,
    BB_NOTE_TRACKING, /* the body of the tracking issue */
};

struct bb_note {
    int64_t id; /* 0 until it is posted */
    const char *url;
    enum bb_note_kind kind;
    struct bb_texts keys; /* NAME=VALUE; the last ones are dropped if the marker is full */
    const char *text;     /* Markdown */
};

struct bb_notes {
    struct bb_note *items;
    size_t len, cap;
};

const char *bb_note_key(struct bb_arena *arena, const char *name, const char *value);
/* The value of the first key of that name, or NULL. */
const char *bb_note_value(struct bb_arena *arena, const struct bb_note *note, const char *name);
/* False for a NULL key. */
bool bb_note_has(const struct bb_note *note, const char *key);

const char *bb_note_body(struct bb_arena *arena, const struct bb_note *note);
/* False unless the body starts with a marker. It says nothing about who wrote it. */
bool bb_note_parse(struct bb_arena *arena, const char *body, struct bb_note *note);

/* The caller fills in the first three fields. */
struct bb_thread {
    struct bb_github *github;
    const char *repo;
    int64_t issue;
    struct bb_notes notes;       /* oldest first, as last loaded */
    struct bb_comments comments; /* everyone's */
};

int bb_thread_load(struct bb_arena *arena, struct bb_thread *thread, struct bb_error *err);
/* Edits the note, or posts it if it has no id or has been deleted. A lost response never leads to a
 * second copy. */
int bb_thread_write(struct bb_arena *arena, const struct bb_thread *thread, struct bb_note *note,
                    struct bb_error *err);
/* One that is gone already is no error. */
int bb_thread_delete(const struct bb_thread *thread, int64_t note, struct bb_error *err);

/* The one issue that the bot keeps in a repository, open or closed. Its number is 0 if there is
 * none. */
int bb_tracking_issue_find(struct bb_arena *arena, struct bb_github *github, const char *repo,
                           struct bb_issue *issue, struct bb_error *err);
int bb_tracking_issue_open(struct bb_arena *arena, struct bb_github *github, const char *repo,
                           const char *title, const char *text, struct bb_issue *issue,
                           struct bb_error *err);
