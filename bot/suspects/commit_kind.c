#include "commit_kind.h"

#include "bisectbot/base/text.h"
#include "source_line.h"

#include <string.h>

static const char *const SWEEP_WORDS[] = {
    "black", "cleanup", "docstring", "docstrings", "flake8",    "formatting",
    "lint",  "mypy",    "nfc",       "pyright",    "pyupgrade", "reformat",
    "ruff",  "style",   "typing",    "typo",       "typos"};

static const char *const TEST_STARTS[] = {"test/", "tests/", "test_"};
static const char *const TEST_ENDINGS[] = {".expect", "_test.py", "_test.cpp", "_test.cc"};
static const char *const DOCUMENT_STARTS[] = {"docs/", "doc/", "examples/", "bench/",
                                              "benchmarks/"};
static const char *const DOCUMENT_ENDINGS[] = {".md", ".rst", ".ipynb"};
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

/* Whether the name of the file or of one of its folders starts so. */
static bool has_any_name(const char *path, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (const char *at = strstr(path, starts[i]); at; at = strstr(at + 1, starts[i]))
            if (at == path || at[-1] == '/')
                return true;
    return false;
}

bool bb_path_is_test(const char *path)
{
    return has_any_name(path, TEST_STARTS, BB_COUNT(TEST_STARTS)) ||
           ends_with_any(path, TEST_ENDINGS, BB_COUNT(TEST_ENDINGS));
}

bool bb_path_is_shipped(const char *path)
{
    return !bb_path_is_test(path) &&
           !has_any_name(path, DOCUMENT_STARTS, BB_COUNT(DOCUMENT_STARTS)) &&
           !ends_with_any(path, DOCUMENT_ENDINGS, BB_COUNT(DOCUMENT_ENDINGS));
}

bool bb_path_is_compiled(const char *path)
{
    return ends_with_any(path, COMPILED_ENDINGS, BB_COUNT(COMPILED_ENDINGS)) &&
           bb_path_is_shipped(path);
}
