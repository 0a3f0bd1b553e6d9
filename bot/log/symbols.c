#include "symbols.h"

#include "bisectbot/base/buf.h"

#include <stdlib.h>
#include <string.h>

/* Back references let a short symbol stand for a name of exponential length. */
enum {
    SYMBOL_BYTES_MAX = 1000,
    BACK_REFERENCES_MAX = 32,
};

/* libstdc++ declares it only for C++. */
char *cxa_demangle(const char *symbol, char *buffer, size_t *len,
                   int *status) __asm__("__cxa_demangle");

static size_t count_back_references(const char *symbol)
{
    size_t count = 0;
    for (const char *at = symbol; (at = strpbrk(at, "ST")); at++)
        count += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
    return count;
}

const char *bb_symbol_demangle(struct bb_arena *arena, const char *symbol)
{
    symbol += bb_text_starts(symbol, "__Z");
    if (!bb_text_starts(symbol, "_Z") || strlen(symbol) > SYMBOL_BYTES_MAX ||
        count_back_references(symbol) > BACK_REFERENCES_MAX)
        return NULL;
    int status = 0;
    char *demangled = cxa_demangle(symbol, NULL, NULL, &status);
    const char *text =
        demangled ? bb_text_slice(arena, demangled, strnlen(demangled, SYMBOL_BYTES_MAX)) : NULL;
    free(demangled);
    return text;
}

const char *bb_symbol_name(struct bb_arena *arena, const char *signature)
{
    static const char anonymous[] = "(anonymous namespace)::";
    struct bb_buf name = {0};
    size_t depth = 0;
    for (const char *at = signature; *at; at++) {
        if (bb_text_starts(at, anonymous))
            at += strlen(anonymous) - 1;
        else if (*at == '<' || *at == '[')
            depth++;
        else if (depth)
            depth -= *at == '>' || *at == ']';
        else if (*at == '(')
            break;
        else if (*at == ' ' && at[1] != '(')
            bb_buf_truncate(&name, 0);
        else if (!strchr(" *&", *at))
            bb_buf_putc(&name, *at);
    }
    return bb_buf_finish(&name, arena);
}
