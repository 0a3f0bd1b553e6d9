#include "bisectbot/os/sandbox.h"

#include "bisectbot/os/file.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Not all of /dev: root could read the disks through it. */
static const char *const devices[] = {
    "/dev/nvidia*", "/dev/dri",        "/dev/kfd",     "/dev/accel*", "/dev/vfio",
    "/dev/dxg",     "/dev/infiniband", "/dev/neuron*", "/dev/kvm",    "/dev/gdrdrv",
    "/dev/apex_*",  "/dev/davinci*",   "/dev/nvhost*", "/dev/nvmap",  "/dev/tenstorrent",
};

static const char *resolve(struct bb_arena *arena, const char *path)
{
    return path && path[0] == '/' ? bb_path_real(arena, path) : NULL;
}

static bool is_within(const char *path, const char *dir)
{
    size_t len = strlen(dir);
    return !strncmp(path, dir, len) && (len == 1 || !path[len] || path[len] == '/');
}

/* The rule that decides for a path, leaving out `except`; NULL if none does. */
static const struct bb_sandbox_rule *rule_for(const struct bb_sandbox *sandbox, const char *path,
                                              const struct bb_sandbox_rule *except)
{
    const struct bb_sandbox_rule *best = NULL;
    BB_EACH (const struct bb_sandbox_rule, rule, &sandbox->rules)
        if (rule != except && is_within(path, rule->path) &&
            (!best || strlen(rule->path) > strlen(best->path)))
            best = rule;
    return best;
}

static void add_rule(struct bb_sandbox *sandbox, struct bb_sandbox_rule rule)
{
    BB_EACH (struct bb_sandbox_rule, old, &sandbox->rules) {
        if (!strcmp(old->path, rule.path)) {
            if (rule.access > old->access)
                *old = rule;
            return;
        }
    }
    BB_PUSH(sandbox->arena, &sandbox->rules, rule);
}

static bool is_covered(const struct bb_sandbox *sandbox, const char *path)
{
    const struct bb_sandbox_rule *rule = rule_for(sandbox, path, NULL);
    if (!rule)
        return sandbox->bare && strcmp(path, "/") != 0;
    return rule->access == BB_ACCESS_PRIVATE && strcmp(rule->path, path) != 0;
}

/* A link inside a replaced folder is gone with it, so its target is mounted there as well. */
static void add_alias(struct bb_sandbox *sandbox, const char *path, const char *real,
                      enum bb_access access)
{
    if (strcmp(path, real) != 0 && !strstr(path, "/..") && !strstr(path, "/./") &&
        !strstr(path, "//") && !bb_text_ends(path, "/") && is_covered(sandbox, path))
        add_rule(sandbox, (struct bb_sandbox_rule){path, real, access});
}

void bb_sandbox_set(struct bb_sandbox *sandbox, const char *path, enum bb_access access)
{
    const char *real = resolve(sandbox->arena, path);
    if (!real)
        return;
    if (access != BB_ACCESS_HIDDEN)
        add_alias(sandbox, path, real, access);
    add_rule(sandbox, (struct bb_sandbox_rule){real, real, access});
}

void bb_sandbox_replace(struct bb_sandbox *sandbox, const char *path, const char *stand_in)
{
    const char *real = resolve(sandbox->arena, path);
    if (real && strcmp(real, "/") != 0 && bb_dir_exists(real))
        add_rule(sandbox, (struct bb_sandbox_rule){real, stand_in, BB_ACCESS_PRIVATE});
}

void bb_sandbox_reveal(struct bb_sandbox *sandbox, const char *path)
{
    const char *real = resolve(sandbox->arena, path);
    if (!real)
        return;
    if (is_covered(sandbox, real))
        add_rule(sandbox, (struct bb_sandbox_rule){real, real, BB_ACCESS_READ});
    const struct bb_sandbox_rule *rule = rule_for(sandbox, real, NULL);
    if (!rule || rule->access == BB_ACCESS_READ || rule->access == BB_ACCESS_WRITE)
        add_alias(sandbox, path, real, rule ? rule->access : BB_ACCESS_READ);
}

static bool shows_files(const struct bb_sandbox_rule *rule)
{
    return !rule || rule->access == BB_ACCESS_READ || rule->access == BB_ACCESS_WRITE;
}

bool bb_sandbox_shows(const struct bb_sandbox *sandbox, const char *path, enum bb_access access)
{
    const char *real = resolve(sandbox->arena, path);
    struct stat info;
    if (!real || stat(real, &info) < 0 || S_ISSOCK(info.st_mode) || !strcmp(real, "/") ||
        is_within(real, "/proc") || is_within(real, "/dev"))
        return false;
    const struct bb_sandbox_rule *above = rule_for(sandbox, real, NULL);
    if (!shows_files(above) || (above ? above->access : BB_ACCESS_READ) < access)
        return false;
    BB_EACH (const struct bb_sandbox_rule, rule, &sandbox->rules)
        if (is_within(rule->path, real) && (!shows_files(rule) || rule->access < access))
            return false;
    return true;
}

bool bb_sandbox_shares_device(const char *path)
{
    for (size_t i = 0; i < BB_COUNT(devices); i++)
        if (fnmatch(devices[i], path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return !strstr(path, "/..");
    return false;
}

/* What is hidden under a folder's real name must be hidden under its alias too. */
static void hide_in_aliases(struct bb_sandbox *plan, const struct bb_sandbox *sandbox)
{
    BB_EACH (const struct bb_sandbox_rule, alias, &sandbox->rules) {
        if (!shows_files(alias) || !strcmp(alias->path, alias->source))
            continue;
        BB_EACH (const struct bb_sandbox_rule, rule, &sandbox->rules) {
            if (!is_within(rule->path, alias->source))
                continue;
            struct bb_sandbox_rule copy = *rule;
            copy.path = bb_text_format(plan->arena, "%s%s", alias->path,
                                       rule->path + strlen(alias->source));
            add_rule(plan, copy);
        }
    }
}

/* A step could rename a writable folder above a hidden path, and find it uncovered in the next
 * step. A mount point cannot be renamed. */
static void pin_parents(struct bb_sandbox *plan)
{
    for (size_t i = 0, count = plan->rules.len; i < count; i++) {
        const struct bb_sandbox_rule *rule = &plan->rules.items[i];
        const struct bb_sandbox_rule *found = rule_for(plan, rule->path, rule);
        if (rule->access != BB_ACCESS_HIDDEN || !found || found->access != BB_ACCESS_WRITE)
            continue;
        struct bb_sandbox_rule above = *found;
        size_t top = strlen(above.path);
        for (const char *dir = bb_path_parent(plan->arena, rule->path); strlen(dir) > top;
             dir = bb_path_parent(plan->arena, dir)) {
            const char *source = bb_text_format(plan->arena, "%s%s", above.source, dir + top);
            add_rule(plan, (struct bb_sandbox_rule){dir, source, BB_ACCESS_WRITE});
        }
    }
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct bb_sandbox_rule *)a)->path,
                  ((const struct bb_sandbox_rule *)b)->path);
}

struct bb_sandbox_rules bb_sandbox_mounts(const struct bb_sandbox *sandbox)
{
    struct bb_sandbox plan = {.arena = sandbox->arena};
    struct bb_sandbox_rules mounts = {0};
    BB_EACH (const struct bb_sandbox_rule, rule, &sandbox->rules)
        BB_PUSH(plan.arena, &plan.rules, *rule);
    hide_in_aliases(&plan, sandbox);
    pin_parents(&plan);
    if (plan.rules.len)
        qsort(plan.rules.items, plan.rules.len, sizeof(*plan.rules.items), by_path);
    BB_EACH (const struct bb_sandbox_rule, rule, &plan.rules) {
        const struct bb_sandbox_rule *above = rule_for(&plan, rule->path, rule);
        if (rule->access != BB_ACCESS_HIDDEN || (above ? shows_files(above) : !sandbox->bare))
            BB_PUSH(plan.arena, &mounts, *rule);
    }
    return mounts;
}

static void add_mount(const struct bb_sandbox *sandbox, const struct bb_sandbox_rule *rule,
                      struct bb_texts *argv)
{
    struct bb_arena *arena = sandbox->arena;
    bool hidden = rule->access == BB_ACCESS_HIDDEN;
    if (!rule->source || (hidden && bb_dir_exists(rule->source)))
        bb_texts_append(arena, argv, BB_TEXTS("--tmpfs", rule->path));
    else if (hidden || rule->access == BB_ACCESS_READ)
        bb_texts_append(
            arena, argv,
            BB_TEXTS("--ro-bind", hidden ? sandbox->empty_file : rule->source, rule->path));
    else
        bb_texts_append(arena, argv, BB_TEXTS("--bind", rule->source, rule->path));
}

static void add_devices(struct bb_arena *arena, struct bb_texts *argv)
{
    bb_texts_append(arena, argv, BB_TEXTS("--dev", "/dev"));
    for (size_t i = 0; i < BB_COUNT(devices); i++) {
        glob_t found = {0};
        size_t count = glob(devices[i], 0, NULL, &found) == 0 ? found.gl_pathc : 0;
        for (size_t j = 0; j < count; j++) {
            const char *path = bb_text_copy(arena, found.gl_pathv[j]);
            bb_texts_append(arena, argv, BB_TEXTS("--dev-bind", path, path));
        }
        globfree(&found);
    }
}

int bb_sandbox_argv(const struct bb_sandbox *sandbox, const char *dir, struct bb_texts *argv,
                    struct bb_error *err)
{
    struct bb_arena *arena = sandbox->arena;
    const char *program = bb_process_which(arena, "bwrap", NULL);
    if (!program)
        return bb_fail(err, "bubblewrap (bwrap) is not installed");
    struct bb_sandbox_rules mounts = bb_sandbox_mounts(sandbox);
    /* With root's capabilities a step could unmount what hides a secret. */
    bb_texts_append(arena, argv,
                    BB_TEXTS(program, "--die-with-parent", "--new-session", "--unshare-pid",
                             "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/", "/"));
    add_devices(arena, argv);
    BB_EACH (const struct bb_sandbox_rule, rule, &mounts)
        add_mount(sandbox, rule, argv);
    bb_texts_append(arena, argv, BB_TEXTS("--proc", "/proc", "--chdir", dir, "--"));
    return 0;
}
