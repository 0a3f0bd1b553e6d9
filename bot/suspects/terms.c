#include "terms.h"

#include "bisectbot/base/regex.h"

#include <string.h>

enum {
    CLUES_MAX = 24,
    FRAMES_MAX = 12,
    TESTS_MAX = 4,
    WORDS_MAX = 24, /* from one clue, line or function */
    BODY_LINES_MAX = 60,
    CALLS_MAX = 200,
    NAMESAKES_MAX = 3,
    PHRASE_MIN_BYTES = 12,
    FILTER_BITS = 256 * 64,
};

/* The weights of terms that are not the error's own words. */
static const double CALLED = 0.6, ON_THE_LINE = 0.25, IN_A_TEST_ID = 0.2, USED = 0.4,
                    TRACED_CALL = 0.4;

/* Where an error says which name is missing, its other words and its traceback only say where that
 * was noticed. An object's missing attribute is not among these: often the object is the wrong one.
 */
static const char MISSING_NAME[] = "(?:\\bmodule '[\\w.]+' has no attribute|cannot import name|no "
                                   "member named) (?:'|\xe2\x80\x98)(\\w+)";
static const double BESIDE_MISSING_NAME = 0.15;

static const char *const COMMON[] = {
    "self",  "this", "none",   "true",   "false", "return", "raise",  "import", "from",
    "def",   "for",  "not",    "and",    "the",   "with",   "else",   "class",  "const",
    "void",  "int",  "auto",   "std",    "str",   "len",    "args",   "kwargs", "main",
    "test",  "init", "module", "lambda", "print", "call",   "static", "error",  "isinstance",
    "super", "try",  "except", "while",  "elif",  "tests",  "double", "float",  "wrapper"};

static const char *const EXTENSIONS[] = {".py", ".pyi", ".h",    ".hpp", ".c",     ".cc",  ".cpp",
                                         ".cu", ".cuh", ".yaml", ".td",  ".cmake", ".inc", ".rs"};

struct bb_term *bb_terms_first(const struct bb_terms *terms, const struct bb_word *word)
{
    size_t bit = (size_t)(word->key >> 32) % FILTER_BITS;
    if (!(terms->filter[bit / 64] >> bit % 64 & 1))
        return NULL;
    const size_t *first = bb_map_find(&terms->first, &word->key, sizeof(word->key));
    return first ? &terms->all.items[*first - 1] : NULL;
}

struct bb_term *bb_terms_next(const struct bb_terms *terms, const struct bb_term *term)
{
    return term->next ? &terms->all.items[term->next - 1] : NULL;
}

static void add_term(struct bb_terms *terms, const struct bb_word *key, struct bb_term term)
{
    if (!key->len || term.weight <= 0)
        return;
    for (struct bb_term *old = bb_terms_first(terms, key); old; old = bb_terms_next(terms, old)) {
        bool covered =
            old->kind == term.kind || term.kind == BB_TERM_USED || term.kind == BB_TERM_CALLED;
        if (old->failure != term.failure || !covered || !bb_text_equal(old->text, term.text) ||
            !bb_text_equal(old->path, term.path))
            continue;
        old->weight = BB_MAX(old->weight, term.weight);
        old->call_weight = BB_MAX(old->call_weight, term.call_weight);
        return;
    }
    size_t bit = (size_t)(key->key >> 32) % FILTER_BITS;
    size_t *first = bb_map_insert(terms->arena, &terms->first, &key->key, sizeof(key->key));
    terms->filter[bit / 64] |= (uint64_t)1 << bit % 64;
    term.next = *first;
    BB_PUSH(terms->arena, &terms->all, term);
    *first = terms->all.len;
}

bool bb_word_is_common(const struct bb_word *word)
{
    return word->len < 3 || bb_word_is_like(word, COMMON, BB_COUNT(COMMON)) ||
           strncmp(word->start, "assert", strlen("assert")) == 0;
}

/* How unlikely a name is to mean something else too: a guess from its shape, as the range shows
 * only how rare it is there. */
static double distinctness(const struct bb_word *word)
{
    if (bb_word_is_common(word))
        return 0;
    size_t capitals = 0, joints = 0;
    for (size_t i = 1; i < word->len; i++) {
        capitals += word->start[i] >= 'A' && word->start[i] <= 'Z';
        joints += word->start[i] == '_' && word->start[i - 1] != '_';
    }
    if (word->len >= 5 && (capitals || joints))
        return 1;
    return word->len >= 8 ? 0.8 : word->len >= 5 ? 0.6 : 0.4;
}

static void add_name(struct bb_terms *terms, const struct bb_word *word, struct bb_term term)
{
    term.text = bb_text_slice(terms->arena, word->start, word->len);
    term.weight *= distinctness(word);
    add_term(terms, word, term);
}

static void add_phrase(struct bb_terms *terms, const char *text, struct bb_term term)
{
    struct bb_word word, longest = {0};
    term.kind = BB_TERM_PHRASE;
    term.text = bb_text_trim(terms->arena, text);
    for (const char *at = term.text; bb_word_next(&at, &word);)
        if (word.len > longest.len)
            longest = word;
    if (strlen(term.text) >= PHRASE_MIN_BYTES)
        add_term(terms, &longest, term);
}

static size_t extension_len(const char *path)
{
    for (size_t i = 0; i < BB_COUNT(EXTENSIONS); i++)
        if (bb_text_ends(path, EXTENSIONS[i]))
            return strlen(EXTENSIONS[i]);
    return 0;
}

static size_t module_len(const char *path)
{
    static const char PACKAGE[] = "/__init__.py";
    return strlen(path) - (bb_text_ends(path, PACKAGE) ? strlen(PACKAGE) : extension_len(path));
}

struct bb_word bb_path_stem(const char *path)
{
    struct bb_word word, last = {0};
    const char *end = path + module_len(path);
    for (const char *at = path; bb_word_next(&at, &word) && word.start < end;)
        last = word;
    return last;
}

/* An installed file has other folders above it than the repository's, so two names are enough. */
bool bb_path_is_named(const char *path, const char *named)
{
    bool module = !extension_len(named);
    size_t ours = module ? module_len(path) : strlen(path), theirs = strlen(named), names = 0;
    while (ours && theirs && path[ours - 1] == named[theirs - 1] && names < 2) {
        names += path[--ours] == '/';
        theirs--;
    }
    return names == 2 ||
           ((!ours || path[ours - 1] == '/') && (!theirs || named[theirs - 1] == '/'));
}

static void add_file(struct bb_terms *terms, const char *path, struct bb_term term)
{
    struct bb_word stem = bb_path_stem(path);
    term.kind = BB_TERM_FILE;
    term.text = path;
    add_term(terms, &stem, term);
}

/* In `at::native::add(at::Tensor)` or `torch.nn.add`, `add` is what is meant. */
static void add_clue(struct bb_terms *terms, const char *clue, struct bb_term term)
{
    const char *end = clue + strcspn(clue, "(<[");
    bool prose = memchr(clue, ' ', (size_t)(end - clue));
    if (prose) {
        add_phrase(terms, clue, term);
    } else if (strchr(clue, '/') || extension_len(clue)) {
        add_file(terms, clue, term);
        return;
    } else if (strchr(clue, '.')) {
        add_file(terms, bb_text_replace(terms->arena, clue, ".", "/"), term);
    }
    struct bb_word word;
    const char *at = clue;
    for (size_t count = 0; count < WORDS_MAX && bb_word_next(&at, &word); count++) {
        struct bb_term part = term;
        bool overloaded = *at == '.' && word.start > clue && word.start[-1] == ':';
        if (prose)
            part.weight *= distinctness(&word) < 1 ? 0 : 0.5;
        else if (at != end && !overloaded)
            part.weight *= 0.3;
        add_name(terms, &word, part);
    }
}

static void add_frame(struct bb_terms *terms, const struct bb_frame *frame, struct bb_term term)
{
    const char *path = frame->path ? bb_text_replace(terms->arena, frame->path, "\\", "/") : NULL;
    struct bb_word word, function = {0};
    const char *at = frame->function;
    while (at && *at != '(' && *at != '<' && bb_word_next(&at, &word))
        function = word;
    path = path && extension_len(path) ? path : NULL;
    if (function.len) {
        struct bb_term own = term;
        own.kind = BB_TERM_FRAME;
        own.text = bb_text_slice(terms->arena, function.start, function.len);
        own.path = path;
        own.weight *= path ? 1 : distinctness(&function);
        own.call_weight = bb_word_is_common(&function) ? 0 : term.weight;
        add_term(terms, &function, own);
    }
    struct bb_term there = term;
    there.path = path;
    if (path)
        add_file(terms, path, there);
    if (frame->code)
        add_phrase(terms, frame->code, there);
    at = frame->code;
    for (size_t count = 0; at && count < WORDS_MAX && bb_word_next(&at, &word); count++) {
        struct bb_term name = term;
        name.call_weight = *at == '(' ? term.weight : 0;
        name.weight *= *at == '(' ? CALLED : ON_THE_LINE;
        add_name(terms, &word, name);
    }
}

/* A test is often named after what it tests. */
static void add_test(struct bb_terms *terms, const char *id, struct bb_term term)
{
    static const char PREFIX[] = "test_";
    struct bb_word word;
    for (size_t count = 0; count < WORDS_MAX && bb_word_next(&id, &word); count++) {
        const char *subject = word.start + strlen(PREFIX);
        add_name(terms, &word, term);
        if (bb_text_starts(word.start, PREFIX) && bb_word_next(&subject, &word))
            add_name(terms, &word, term);
    }
}

void bb_terms_add_failure(struct bb_terms *terms, const struct bb_failure *failure, size_t index)
{
    struct bb_term term = {.kind = BB_TERM_NAME, .failure = index, .weight = 1};
    const char *missing =
        failure->summary ? bb_regex_capture(terms->arena, MISSING_NAME, failure->summary) : NULL;
    double worth = missing ? BESIDE_MISSING_NAME : 1;
    struct bb_word word;
    term.text = missing;
    if (missing && bb_word_next(&missing, &word))
        add_term(terms, &word, term);
    for (size_t i = 0; i < BB_MIN(failure->clues.len, CLUES_MAX); i++) {
        term.weight = worth / (1 + 0.4 * (double)i);
        add_clue(terms, failure->clues.items[i], term);
    }
    for (size_t i = 0; i < BB_MIN(failure->frames.len, FRAMES_MAX); i++) {
        term.weight = worth / (1 + 0.5 * (double)i);
        add_frame(terms, &failure->frames.items[i], term);
    }
    term.weight = worth * IN_A_TEST_ID;
    for (size_t i = 0; i < BB_MIN(failure->tests.len, TESTS_MAX); i++)
        add_test(terms, failure->tests.items[i], term);
}

/* The body ends at the first line that is indented no deeper than the definition. */
static void add_body(struct bb_terms *terms, const char *source, struct bb_term term)
{
    size_t depth = strspn(source, " \t"), added = terms->all.len;
    const char *line = strchr(source, '\n');
    for (size_t count = 0; line && count < BODY_LINES_MAX; count++, line = strchr(line, '\n')) {
        line++;
        size_t indent = strspn(line, " \t");
        if (indent <= depth && !strchr("\r\n{)#", line[indent]))
            return;
        const char *at = bb_text_slice(terms->arena, line, strcspn(line, "\n"));
        struct bb_word word;
        while (!bb_line_is_comment(line) && terms->all.len - added < WORDS_MAX &&
               bb_word_next(&at, &word))
            if (*at == '(' || (word.start[0] <= 'Z' && distinctness(&word) == 1))
                add_name(terms, &word, term);
    }
}

void bb_terms_add_function(struct bb_terms *terms, const char *path, const char *source,
                           size_t namesakes)
{
    struct bb_word name;
    if (!bb_line_defines(bb_text_slice(terms->arena, source, strcspn(source, "\n")), &name))
        return;
    /* By index, since adding terms moves them. */
    for (size_t i = 0, count = terms->all.len; i < count; i++) {
        const struct bb_term *caller = &terms->all.items[i];
        bool meant =
            caller->path ? bb_path_is_named(path, caller->path) : namesakes <= NAMESAKES_MAX;
        if (caller->call_weight <= 0 || !meant || !bb_word_is(&name, caller->text))
            continue;
        double share = caller->path ? 1 : 1 / (double)namesakes;
        add_body(terms, source,
                 (struct bb_term){.kind = BB_TERM_USED,
                                  .failure = caller->failure,
                                  .user = caller->text,
                                  .weight = USED * caller->call_weight * share});
    }
}

void bb_terms_add_calls(struct bb_terms *terms, const struct bb_texts *names, size_t failure)
{
    for (size_t i = 0; i < BB_MIN(names->len, CALLS_MAX); i++) {
        const char *name = names->items[i];
        struct bb_word word;
        bb_word_next(&name, &word);
        add_name(terms, &word,
                 (struct bb_term){.kind = BB_TERM_CALLED,
                                  .failure = failure,
                                  .weight = TRACED_CALL / (1 + 0.1 * (double)i)});
    }
}
