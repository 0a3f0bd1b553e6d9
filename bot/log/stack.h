/* A process's last words, and the stack that it or its runtime printed. */
#pragma once

#include "scan.h"

#define BB_SIGNAL_WORDS                                                                            \
    "(?:Segmentation fault|Aborted|Abort trap|Bus error|Illegal instruction|Killed"                \
    "|Floating[- ]point exception|Trace/\\w+ trap)"

/* What a dying process says, which may come straight after a test runner's progress. */
#define BB_LAST_WORDS                                                                              \
    "(Fatal Python error: .*|Windows fatal exception: .*"                                          \
    "|Assertion [`'].*' failed\\.?|Assertion failed: .*|terminate called .*"                       \
    "|terminating (?:with|due to) uncaught .*|(?:munmap_chunk|free|malloc|realloc"                 \
    "|malloc_consolidate)\\(\\): [a-z].*|double free or corruption.*|corrupted (?:size vs"         \
    "|double-linked).*|\\*\\*\\* (?:stack smashing|buffer overflow) detected.*|LLVM ERROR: .*"     \
    "|UNREACHABLE executed.*|CommandLine Error: .*"                                                \
    "|ERROR: \\w+Sanitizer: (?:attempting )?[\\w-]+|^F\\d{4} [\\d:. ]+ \\S+:\\d+\\] .*"            \
    "|: F \\S+:\\d+\\] .*|^panic: .*|^fatal error: (?:concurrent map|all goroutines).*|^PLEASE "   \
    "submit a bug report|^Stack dump:)"

/* A shell's notice. Group 1 is the signal's description. */
#define BB_SHELL_NOTICE                                                                            \
    "(?:^|: (?:line \\d+: +)?\\d+ |^\\d+ |\\.\\.\\. |^\\.+|\\.py [.sxFE]*|\\.py::\\S+ "            \
    ")(" BB_SIGNAL_WORDS ")(?:: \\d+)?(?: +\\(core dumped\\).*| {2,}.*)?$"

/* Reads a frame as faulthandler, a debugger or a sanitizer prints it. */
bool bb_stack_read_frame(struct bb_scan *scan, int at, struct bb_frame *frame);
/* Describes the crash whose last words are at `from`, and returns its last line. */
int bb_stack_read(struct bb_scan *scan, int from, int limit, struct bb_draft *draft);
/* Describes the first crash on these lines, if there is one. */
bool bb_stack_find(struct bb_scan *scan, int from, int last, struct bb_draft *draft);
