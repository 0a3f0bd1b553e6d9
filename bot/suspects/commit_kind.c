#include "commit_kind.h"

#include "bisectbot/base/text.h"
#include "source_line.h"

#include <string.h>

static const char *const SWEEP_WORDS[] = {
    "black", "cleanup", "docstring", "docstrings", "flake8",    "formatting",
    "lint",  "mypy",    "nfc",       "pyright",    "pyupgrade", "reformat",
    "ruff",  "style",   "typing",    "typo",       "typos"};

static const char *const UNSHIPPED_FOLDERS[] = {"test/", "tests/",    "docs/",      "doc/",
                                                "test_", "examples/", "benchmarks/"};
static const char *const UNSHIPPED_ENDINGS[] = {".md",      ".rst",      ".ipynb",  ".expect",
                                                "_test.py", "_test.cpp", "_test.cc"};
static const char *const COMPILED_ENDINGS[] = {
    ".c",   ".cc",  ".cpp", ".cxx", ".cu", ".cuh", ".h",  ".hpp", ".hip", ".mm",
    ".pyx", ".pxd", ".rs",  ".go",  ".f",  ".f90", ".td", ".inc", ".src"};

bool bb_message_is_sweep(const char *message)
{
    const char *end = message + strcspn(message, "\n");
    struct bb_word word;
    while (bb_word_next(&message, &word) && word.start < end)
        if (bb_word_is_like(&word, SWEEP_WORDS, BB_COUNT(SWEEP_WORDS)))
            return true;
    return false;
}

static bool ends_with_any(const char *path, const char *const *endings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bb_text_ends(path, endings[i]))
            return true;
    return false;
}

bool bb_path_is_shipped(const char *path)
{
    for (size_t i = 0; i < BB_COUNT(UNSHIPPED_FOLDERS); i++) {
        const char *found = strstr(path, UNSHIPPED_FOLDERS[i]);
        if (found && (found == path || found[-1] == '/'))
            return false;
    }
    return !ends_with_any(path, UNSHIPPED_ENDINGS, BB_COUNT(UNSHIPPED_ENDINGS));
}

bool bb_path_is_compiled(const char *path)
{
    return ends_with_any(path, COMPILED_ENDINGS, BB_COUNT(COMPILED_ENDINGS)) &&
           bb_path_is_shipped(path);
}
