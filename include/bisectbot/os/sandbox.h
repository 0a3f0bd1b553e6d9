/* A view of this machine for one program, made with bubblewrap. Everything is read-only unless a
 * rule says otherwise, and the rule with the longest path decides. The network is shared; processes
 * and devices other than accelerators are not. */
#pragma once

#include "bisectbot/os/process.h"

/* On one path, a later kind wins. */
enum bb_access {
    BB_ACCESS_PRIVATE, /* another folder stands in; bb_sandbox_reveal can show parts of the real one
                        */
    BB_ACCESS_READ,
    BB_ACCESS_WRITE,
    BB_ACCESS_HIDDEN, /* it looks empty, and only a rule of its own shows anything beneath it */
};

struct bb_sandbox_rule {
    const char *path, *source;
    enum bb_access access;
};

struct bb_sandbox_rules {
    struct bb_sandbox_rule *items;
    size_t len, cap;
};

/* Set the first three fields; the rules start empty. */
struct bb_sandbox {
    struct bb_arena *arena;
    const char *empty_file; /* stands in for hidden files */
    bool bare; /* as in a container: nothing of the machine is there unless a rule shows it */
    struct bb_sandbox_rules rules;
};

/* Paths that do not exist are ignored by all three. */
void bb_sandbox_set(struct bb_sandbox *sandbox, const char *path, enum bb_access access);
/* Puts `stand_in`, or a new empty folder if that is NULL, in the place of `path`. */
void bb_sandbox_replace(struct bb_sandbox *sandbox, const char *path, const char *stand_in);
/* Makes a path readable if a replaced folder covers it. It uncovers nothing that is hidden. */
void bb_sandbox_reveal(struct bb_sandbox *sandbox, const char *path);

/* Whether a program would have that access to the path and to all beneath it. Never for a socket,
 * which is a way to act and not a thing to read. */
bool bb_sandbox_shows(const struct bb_sandbox *sandbox, const char *path, enum bb_access access);
bool bb_sandbox_shares_device(const char *path);

/* The rules that need a mount, each after the folders above it. */
struct bb_sandbox_rules bb_sandbox_mounts(const struct bb_sandbox *sandbox);
/* The start of a command line that runs what follows it in `dir`. Start it with a clean
 * environment: the program can read bubblewrap's. */
int bb_sandbox_argv(const struct bb_sandbox *sandbox, const char *dir, struct bb_texts *argv,
                    struct bb_error *err);
