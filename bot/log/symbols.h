/* C++ symbols, as loaders and linkers print them. */
#pragma once

#include "bisectbot/base/text.h"

/* NULL unless it is a mangled name. Mach-O's extra underscore is accepted. */
const char *bb_symbol_demangle(struct bb_arena *arena, const char *symbol);
/* The qualified name in a C++ signature: no return type, template arguments or parameters. */
const char *bb_symbol_name(struct bb_arena *arena, const char *signature);
