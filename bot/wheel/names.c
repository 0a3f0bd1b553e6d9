/* The names of projects, requirements, wheels and platforms. */
#include "bisectbot/wheel/version.h"

#include "bisectbot/base/buf.h"

#include <string.h>

enum {
    FILE_NAME_BYTES_MAX = 255,
    TAGS_MAX = 256,
};

#define NAME_BYTES "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"

const char *bb_package_normalize(struct bb_arena *arena, const char *name)
{
    struct bb_buf normal = {0};
    for (const char *at = name; *at;) {
        size_t len = strspn(at, "._-");
        bb_buf_append(&normal, len ? "-" : at, 1);
        at += BB_MAX(len, 1);
    }
    return bb_text_lower(arena, bb_buf_finish(&normal, arena));
}

bool bb_package_valid(const char *name)
{
    return name[0] && !strchr("._-", name[0]) && !name[strspn(name, NAME_BYTES)];
}

static const char *without_bytes(struct bb_arena *arena, const char *start, size_t len,
                                 const char *unwanted)
{
    struct bb_buf kept = {0};
    for (size_t i = 0; i < len; i++)
        if (!strchr(unwanted, start[i]))
            bb_buf_putc(&kept, start[i]);
    return bb_buf_finish(&kept, arena);
}

bool bb_requirement_parse(struct bb_arena *arena, const char *text,
                          struct bb_requirement *requirement)
{
    const char *at = text + strspn(text, " \t");
    size_t len = strspn(at, NAME_BYTES);
    *requirement = (struct bb_requirement){
        .package = bb_package_normalize(arena, bb_text_slice(arena, at, len)), .specifiers = ""};
    at += len + strspn(at + len, " \t");
    if (!len || (*at == '[' && !strchr(at, ']')))
        return false;
    if (*at == '[')
        at = strchr(at, ']') + 1;
    at += strspn(at, " \t");
    /* A URL may hold a semicolon, so the one before its marker follows a space. */
    const char *marker = *at == '@' ? strstr(at, " ;") : strchr(at, ';');
    if (marker)
        requirement->marker = bb_text_trim(arena, strchr(marker, ';') + 1);
    if (*at != '@')
        requirement->specifiers = without_bytes(arena, at, strcspn(at, ";"), " \t()");
    return !requirement->specifiers[0] || strchr("<>=!~", requirement->specifiers[0]);
}

static bool expand_tags(struct bb_arena *arena, const char *const *fields,
                        struct bb_wheel_name *name)
{
    struct bb_texts pythons = bb_text_split(arena, bb_text_lower(arena, fields[0]), '.');
    struct bb_texts abis = bb_text_split(arena, bb_text_lower(arena, fields[1]), '.');
    name->platforms = bb_text_split(arena, bb_text_lower(arena, fields[2]), '.');
    if (pythons.len * abis.len * name->platforms.len > TAGS_MAX)
        return false;
    for (size_t i = 0; i < pythons.len; i++)
        for (size_t j = 0; j < abis.len; j++)
            for (size_t k = 0; k < name->platforms.len; k++)
                BB_PUSH(arena, &name->tags,
                        bb_text_format(arena, "%s-%s-%s", pythons.items[i], abis.items[j],
                                       name->platforms.items[k]));
    return name->tags.len > 0;
}

bool bb_wheel_name_parse(struct bb_arena *arena, const char *file_name, struct bb_wheel_name *name)
{
    *name = (struct bb_wheel_name){0};
    size_t len = strlen(file_name);
    if (len > FILE_NAME_BYTES_MAX || !bb_text_ends(file_name, ".whl") ||
        strspn(file_name, NAME_BYTES "+!") != len)
        return false;
    struct bb_texts fields = bb_text_split(arena, bb_text_slice(arena, file_name, len - 4), '-');
    if ((fields.len != 5 && fields.len != 6) || !fields.items[0][0])
        return false;
    name->package = bb_package_normalize(arena, fields.items[0]);
    name->version = bb_version_normalize(arena, fields.items[1]);
    name->build = fields.len == 6 ? fields.items[2] : "";
    return name->version && (fields.len == 5 || strspn(name->build, "0123456789")) &&
           expand_tags(arena, fields.items + fields.len - 3, name);
}

/* A platform without its system's version: "manylinux_2_28_x86_64" is {"linux", "x86_64"}. */
struct platform {
    const char *system, *machine;
    bool versioned;
};

static struct platform split_platform(const char *tag)
{
    static const struct {
        const char *prefix, *system;
    } systems[] = {
        {"manylinux", "linux"}, {"musllinux", "musllinux"}, {"linux", "linux"},
        {"macosx", "macosx"},   {"macos", "macosx"},        {"win", "win"},
    };
    for (size_t i = 0; i < BB_COUNT(systems); i++) {
        if (bb_text_starts(tag, systems[i].prefix)) {
            const char *rest = tag + strlen(systems[i].prefix);
            size_t len = strspn(rest, "0123456789_");
            return (struct platform){systems[i].system, rest + len, len > 1};
        }
    }
    return (struct platform){tag, "", true};
}

bool bb_platform_serves(const char *tag, const char *wanted)
{
    struct platform have = split_platform(tag), want = split_platform(wanted);
    if (!strcmp(tag, "any") || !strcmp(tag, wanted))
        return true;
    if (want.versioned || strcmp(have.system, want.system) != 0)
        return false;
    return !strcmp(have.machine, want.machine) ||
           (!strcmp(have.machine, "universal2") &&
            (!strcmp(want.machine, "arm64") || !strcmp(want.machine, "x86_64")));
}
