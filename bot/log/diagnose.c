#include "diagnose.h"

#include "fault.h"
#include "symbols.h"

#include <signal.h>
#include <string.h>

enum {
    EXIT_TIMED_OUT = 124, /* as timeout(1) has it */
    EXIT_SIGNAL_BASE = 128,
};

static const char sibling_note[] =
    "The package that defines this operator could not load its compiled extension, usually "
    "because its wheel was built for another version of the upstream. Install the two as a "
    "matching pair.";
static const char pair_note[] =
    "Two installed packages were built for different versions. Install them as a matching set.";
static const char duplicate_note[] =
    "If this depends on the order of imports, the usual cause is two libraries that export the "
    "same symbols (two copies of LLVM or protobuf, say), one of them loaded with RTLD_GLOBAL. "
    "Hide one library's symbols, or load it with RTLD_LOCAL.";
static const char toolchain_note[] =
    "The toolchain is probably too old for this upstream. Use a newer compiler or CMake, or ask "
    "for the language standard that the upstream now needs.";
static const char libc_note[] =
    "The binary was built for a newer C or C++ runtime than this machine has. Use a newer image, "
    "or a wheel built for an older platform.";
static const char truncated_note[] =
    "This library is truncated, or is no library. The fault is in the image or the download that "
    "supplied it: replace the file.";

/* The first row that matches decides. An unknown kind keeps the format's own. */
static const struct diagnosis {
    const char *pattern;
    enum bb_failure_kind kind;
    const char *note;
    const char *gist;     /* where every such message is one failure */
    const char *keywords; /* where it is an error on a line of its own too */
} diagnoses[] = {
    {"version [`'](?:GLIBC|GLIBCXX|CXXABI)_[\\d.]+' not found", BB_KIND_ABI, libc_note, NULL,
     "' not found"},
    {"size changed, may indicate binary incompatibility|compiled (?:against|using) (?:ABI|API"
     "|NumPy)|_ARRAY_API not found",
     BB_KIND_ABI, pair_note, NULL, NULL},
    {"operator \\w+::\\w+ does not exist|Couldn't load custom C\\+\\+ ops", BB_KIND_MISMATCH,
     sibling_note, NULL, "does not exist"},
    {"compiled with different CUDA|mismatches the version that was used to compile"
     "|version \\S+ is (?:newer than and )?incompatible with",
     BB_KIND_MISMATCH, pair_note, NULL, NULL},
    {"(?i:file truncated)|file too short|invalid ELF header|file format not recognized",
     BB_KIND_UNKNOWN, truncated_note, NULL, NULL},
    {"cannot open shared object file|Library not loaded|DLL load failed", BB_KIND_SYMBOL, NULL,
     NULL, "open shared object|Library not loaded"},
    {"munmap_chunk|double free|free\\(\\): invalid|registered (?:more than once|twice)"
     "|already (?:been )?registered|already exists in database|Only a single TORCH_LIBRARY"
     "|inconsistency in registered CommandLine|Tried to register .* multiple times",
     BB_KIND_UNKNOWN, duplicate_note, NULL, NULL},
    {"or later compatible compiler|too old|COMPILE_LANGUAGE:\\.\\.\\.> Unknown language"
     "|or higher is required|unrecognized command[- ]line option .{1,3}-std="
     "|requires the language dialect|invalid value '\\S+' in '-std="
     "|[Uu]nsupported (?:GNU version|gpu architecture)|You need (?:C\\+\\+\\d+|GCC)"
     "|only available with .{1,3}-std=|requires at least C\\+\\+",
     BB_KIND_UNKNOWN, toolchain_note, NULL, NULL},
    {"^Failed: Timeout|TimeoutExpired: ", BB_KIND_TIMEOUT, NULL, "timeout", NULL},
};

static const struct {
    int number;
    const char *name, *description;
} signals[] = {
    {SIGSEGV, "SIGSEGV", "Segmentation fault"},
    {SIGABRT, "SIGABRT", "Abort"},
    {SIGBUS, "SIGBUS", "Bus error"},
    {SIGILL, "SIGILL", "Illegal instruction"},
    {SIGFPE, "SIGFPE", "Floating"},
    {SIGTRAP, "SIGTRAP", "Trace/"},
    {SIGKILL, "SIGKILL", "Killed"},
};

int bb_signal_in(const char *text)
{
    for (size_t i = 0; i < BB_COUNT(signals); i++)
        if (strstr(text, signals[i].name) || strstr(text, signals[i].description))
            return signals[i].number;
    return 0;
}

void bb_diagnose_signal(struct bb_draft *draft, int signal)
{
    draft->kind = BB_KIND_CRASH;
    draft->gist = "signal";
    for (size_t i = 0; i < BB_COUNT(signals); i++)
        if (signals[i].number == signal)
            draft->gist = signals[i].name;
    if (signal == SIGKILL)
        bb_fault_describe(BB_FAULT_MEMORY, draft);
}

/* Which _GLIBCXX_USE_CXX11_ABI the side that needs the symbol was built with, or -1 if nothing
 * shows that the sides differ. Many libraries keep the old ABI, so a symbol from it proves nothing
 * unless the log says that the upstream has the new one. A function that only returns a string has
 * no mark under the old ABI. */
static int abi_wanted(struct bb_scan *scan, const struct bb_draft *draft, const char *demangled)
{
    static const char old_flag[] = "_GLIBCXX_USE_CXX11_ABI=0";
    static const char new_upstream[] = "(?i)cxx11_abi\\S*[:= ]+(?:True|1|ON)\\b";
    int at = 0;
    if (strstr(demangled, "cxx11"))
        return 1;
    bool wants_old = strstr(demangled, "std::string") || strstr(demangled, "std::basic_string<") ||
                     bb_scan_seek(scan, draft->first, -BB_NEARBY_LINES, old_flag, &at);
    return wants_old && bb_scan_seek(scan, draft->first, -BB_NEARBY_LINES, new_upstream, &at) ? 0
                                                                                              : -1;
}

static const char *abi_note(struct bb_arena *arena, const char *user, const char *name, int wanted)
{
    return bb_text_format(arena,
                          "%s needs `%s`, so it was built with _GLIBCXX_USE_CXX11_ABI=%d. The "
                          "library that should define it was probably built with "
                          "_GLIBCXX_USE_CXX11_ABI=%d. Build both with the same value.",
                          user, name, wanted, !wanted);
}

static bool diagnose_symbol(struct bb_scan *scan, struct bb_draft *draft, const char *text)
{
    static const char missing[] = "(?:undefined symbol|[Ss]ymbol not found(?: in flat namespace)?)"
                                  ":? '?([\\w$]+)";
    static const char library[] = "([\\w.+-]+\\.(?:so|dylib)[.\\d]*)[:,]";
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_match match;
    if (!bb_patterns_find(&scan->patterns, missing, text, &match))
        return false;
    const char *symbol = bb_scan_group(scan, &match, 1);
    const char *demangled = bb_symbol_demangle(arena, symbol);
    const char *user = bb_patterns_find(&scan->patterns, library, text, &match)
                           ? bb_text_format(arena, "`%s`", bb_scan_group(scan, &match, 1))
                           : "The code being loaded";
    int wanted = demangled ? abi_wanted(scan, draft, demangled) : -1;
    draft->kind = wanted < 0 ? BB_KIND_SYMBOL : BB_KIND_ABI;
    draft->gist = bb_text_format(arena, "undefined symbol: %s", symbol);
    draft->note = wanted >= 0
                      ? abi_note(arena, user, demangled, wanted)
                      : bb_text_format(arena,
                                       "%s needs `%s`, which no loaded library defines. It was "
                                       "probably built against another version of that library.",
                                       user, demangled ? demangled : symbol);
    return true;
}

/* The linker has demangled the name already, and any function may take a string. */
static void diagnose_link(struct bb_scan *scan, struct bb_draft *draft)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_match match;
    if (!bb_patterns_find(&scan->patterns, "(?:reference to .|symbol: )(.*\\[abi:cxx11\\].*?)'?$",
                          draft->message, &match))
        return;
    draft->kind = BB_KIND_ABI;
    draft->note = abi_note(arena, "The code being linked", bb_scan_group(scan, &match, 1), 1);
}

static bool diagnose_death(struct bb_scan *scan, struct bb_draft *draft)
{
    static const char died[] =
        "(?:died with <Signals\\.|terminated with signal |killed by signal: )"
        "(.{3,30})";
    struct bb_match match;
    if (!bb_patterns_find(&scan->patterns, died, draft->message, &match))
        return false;
    int signal = bb_signal_in(bb_scan_group(scan, &match, 1));
    if (signal)
        bb_diagnose_signal(draft, signal);
    return signal != 0;
}

/* The lines after a message may be another program's, and a fault stops a bisection, so only the
 * message counts. */
static bool diagnose_fault(struct bb_scan *scan, struct bb_draft *draft)
{
    enum bb_machine_fault fault = bb_fault_in(&scan->patterns, draft->message);
    if (fault)
        bb_fault_describe(fault, draft);
    return fault != BB_FAULT_NONE;
}

static bool diagnose_by_table(struct bb_scan *scan, struct bb_draft *draft, const char *text)
{
    for (const struct diagnosis *row = diagnoses; row < diagnoses + BB_COUNT(diagnoses); row++) {
        if (!bb_patterns_find(&scan->patterns, row->pattern, text, NULL))
            continue;
        draft->kind = row->kind == BB_KIND_UNKNOWN ? draft->kind : row->kind;
        draft->note = row->note;
        draft->gist = row->gist ? row->gist : draft->gist;
        draft->per_test = row->kind == BB_KIND_TIMEOUT || (draft->per_test && !row->kind);
        return true;
    }
    return false;
}

void bb_diagnose_add_keywords(struct bb_keywords *keywords, size_t owner)
{
    bb_keywords_add(keywords, "undefined symbol|ymbol not found|died with", owner);
    bb_fault_add_keywords(keywords, owner);
    for (size_t i = 0; i < BB_COUNT(diagnoses); i++)
        if (diagnoses[i].keywords)
            bb_keywords_add(keywords, diagnoses[i].keywords, owner);
}

bool bb_diagnose_failure(struct bb_scan *scan, struct bb_draft *draft)
{
    /* What an assertion quotes, or a compiler shows of the source, is no event. */
    bool quotes =
        bb_text_starts(draft->message, "AssertionError") || draft->kind == BB_KIND_COMPILE;
    const char *text = draft->detail && !quotes ? bb_text_format(bb_scan_arena(scan), "%s\n%s",
                                                                 draft->message, draft->detail)
                                                : draft->message;
    if (quotes &&
        bb_patterns_find(&scan->patterns, "^AssertionError: (?:assert |[\"'])", text, NULL))
        return false;
    if (draft->kind == BB_KIND_LINK) {
        diagnose_link(scan, draft);
    } else if (diagnose_symbol(scan, draft, text)) {
        draft->per_test = false;
        draft->qualifier = NULL;
        return true;
    }
    return diagnose_death(scan, draft) || diagnose_fault(scan, draft) ||
           diagnose_by_table(scan, draft, text);
}

void bb_diagnose_exit(struct bb_draft *draft, size_t exit_code)
{
    for (size_t i = 0; i < BB_COUNT(signals); i++)
        if (exit_code == EXIT_SIGNAL_BASE + (size_t)signals[i].number)
            bb_diagnose_signal(draft, signals[i].number);
    if (exit_code == EXIT_TIMED_OUT) {
        draft->kind = BB_KIND_TIMEOUT;
        draft->gist = "timeout";
    }
}
