/* What a text must look like, and where relative paths start. */
#include "keys.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/os/file.h"

#include <stdlib.h>
#include <string.h>

static int expect(const struct bb_value *value, const char *text, const char *pattern,
                  const char *expected)
{
    if (bb_regex_capture(value->reader->arena, pattern, text))
        return 0;
    return bb_value_fail(value, "must be %s, not '%s'", expected, text);
}

/* Without a leading "./" or a last "/". */
static const char *tidy(struct bb_arena *arena, const char *path)
{
    while (bb_text_starts(path, "./"))
        path += 1 + strspn(path + 1, "/");
    size_t len = strlen(path);
    while (len > 1 && path[len - 1] == '/')
        len--;
    return len ? bb_text_slice(arena, path, len) : ".";
}

/* Word processors and chat programs put these in, and YAML takes them as part of the value. */
static int check_quotes(const struct bb_value *value, const char *text)
{
    if (!bb_text_starts(text, "\xe2\x80\x9c") && !bb_text_starts(text, "\xe2\x80\x98"))
        return 0;
    bb_value_error(value, "is in curly quotes");
    return bb_error_hint(value->reader->err, "replace them with straight ones");
}

int bb_form_path(const struct bb_value *value, const char **text)
{
    const char *path = tidy(value->reader->arena, *text), *base = value->reader->dir;
    if (check_quotes(value, path) < 0)
        return -1;
    if (bb_text_equal(path, "~") || bb_text_starts(path, "~/")) {
        base = getenv("HOME");
        if (!base || base[0] != '/')
            return bb_value_fail(value, "starts with ~, but HOME is not set");
        path = tidy(value->reader->arena, path + 1 + strspn(path + 1, "/"));
    } else if (path[0] == '$') {
        bb_value_error(value, "cannot use a variable: '%s'", path);
        return bb_error_hint(value->reader->err, "write the path out, or start it with ~/");
    }
    *text = bb_text_equal(path, ".") ? base : bb_path_join(value->reader->arena, base, path);
    return 0;
}

int bb_form_program(const struct bb_value *value, const char **text)
{
    return strchr(*text, '/') ? bb_form_path(value, text) : 0;
}

int bb_form_location(const struct bb_value *value, const char **text)
{
    /* As git has it: a colon before the first slash makes a URL or an ssh address. */
    if ((*text)[strcspn(*text, ":/")] != ':')
        return bb_form_path(value, text);
    if (check_quotes(value, *text) < 0)
        return -1;
    return expect(value, *text, "^(?:file://.+|(?![\\w+.-]+::)[\\w\\[]\\S*)$",
                  "a URL, an ssh address or a path");
}

int bb_form_inside(const struct bb_value *value, const char **text)
{
    const char *path = tidy(value->reader->arena, *text);
    if (check_quotes(value, path) < 0)
        return -1;
    if (!bb_path_is_inside(path) || bb_text_equal(path, ".") || bb_text_starts(path, "~/"))
        return bb_value_fail(value, "must be a relative path inside the tree, not '%s'", *text);
    if (strchr(path, '\\'))
        return bb_value_fail(value, "must be written with /, not '%s'", *text);
    *text = path;
    return 0;
}

int bb_form_glob(const struct bb_value *value, const char **text)
{
    if (bb_text_starts(*text, "./") && (*text)[2])
        *text += 2;
    return check_quotes(value, *text);
}

int bb_form_word(const struct bb_value *value, const char **text)
{
    if (check_quotes(value, *text) < 0)
        return -1;
    return expect(value, *text, "^(?!-)[^\\x00-\\x20]+$", "one word that does not start with -");
}

int bb_form_repo(const struct bb_value *value, const char **text)
{
    return expect(value, *text, "^\\w[\\w.-]*/(?!\\.+$)[\\w.-]+$", "OWNER/NAME");
}

int bb_form_engine(const struct bb_value *value, const char **text)
{
    return expect(value, *text, "^(?:/.*/|/)?(?:podman|docker)$",
                  "podman or docker, or the full path of one");
}

int bb_form_argument(const struct bb_value *value, const char **text)
{
    if (!bb_regex_capture(value->reader->arena, "^-(?:[^=\\s]+\\s|[^=]+=[^=\\s]*\\s+-)", *text))
        return check_quotes(value, *text);
    bb_value_error(value, "has several arguments in one item: '%s'", *text);
    return bb_error_hint(value->reader->err,
                         "give each its own item, as in [--gpus, all, --shm-size=2g]");
}

int bb_form_package(const struct bb_value *value, const char **text)
{
    return expect(value, *text, "^[A-Za-z0-9][\\w.-]*$", "a package's name, with no version");
}

int bb_form_variable(const struct bb_value *value, const char **text)
{
    return expect(value, *text, "^[A-Za-z_]\\w*\\z", "the name of a variable");
}

int bb_form_input(const struct bb_value *value, const char **text)
{
    return expect(value, *text, "^[A-Za-z_][\\w-]*\\z", "the name of an input");
}

int bb_form_host(const struct bb_value *value, const char **text)
{
    *text = bb_text_lower(value->reader->arena, *text);
    return expect(value, *text, "^[\\w.:\\[\\]-]+$", "a host's name, with no scheme or path");
}

int bb_form_tag(const struct bb_value *value, const char **text)
{
    if (bb_form_word(value, text) < 0)
        return -1;
    return strstr(*text, "{version}")
               ? 0
               : bb_value_fail(value, "must hold {version}, as in \"v{version}\"");
}

static int check_pattern(const struct bb_value *value, const char *pattern, size_t min_groups)
{
    struct bb_error problem;
    struct bb_regex *regex = bb_regex_new(pattern, &problem);
    if (!regex) {
        bb_value_error(value, "is not a regular expression");
        return bb_error_cause(value->reader->err, "%s",
                              bb_error_line(value->reader->arena, &problem));
    }
    size_t groups = bb_regex_group_count(regex);
    bb_regex_free(regex);
    return groups >= min_groups
               ? check_quotes(value, pattern)
               : bb_value_fail(value, "needs a group in (parentheses) round the pin's value");
}

int bb_form_pattern(const struct bb_value *value, const char **text)
{
    return check_pattern(value, *text, 0);
}

int bb_form_capture(const struct bb_value *value, const char **text)
{
    return check_pattern(value, *text, 1);
}
