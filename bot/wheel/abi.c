/* Which of libstdc++'s two ABIs a wheel was built with. */
#include "archive.h"

#include "bisectbot/base/regex.h"

#include <string.h>

enum {
    CHUNK_BYTES = 1 << 16,
    /* The names of a library's dynamic symbols are near its start. */
    SCANNED_BYTES_MAX = 32 << 20,
};

/* Adds the matches of group 1 to counts[0], and those of group 2 to counts[1]. One that straddles
 * two chunks is lost, which a count can bear. */
static void count_in(const struct bb_archive *archive, size_t member, const struct bb_regex *regex,
                     size_t *counts)
{
    char chunk[CHUNK_BYTES];
    struct bb_match match;
    zip_file_t *file = zip_fopen_index(archive->zip, member, 0);
    for (size_t done = 0; file && done < SCANNED_BYTES_MAX; done += sizeof(chunk)) {
        zip_int64_t len = zip_fread(file, chunk, sizeof(chunk));
        if (len <= 0)
            break;
        for (size_t at = 0; bb_regex_find(regex, chunk, (size_t)len, at, &match);
             at = match.groups[0].end)
            counts[match.groups[2].set]++;
    }
    if (file)
        zip_fclose(file);
}

int bb_wheel_cxx11_abi(const char *path)
{
    /* The flag that it tells its users to compile with, else how its symbols spell std::string. */
    static const struct {
        const char *members, *marks;
    } evidence[] = {
        {"Config\\.cmake$", "-D_GLIBCXX_USE_CXX11_ABI=(?:(0)|(1))"},
        {"^(?!.*libstdc\\+\\+).*\\.so[.\\d]*$", "\\0_ZNK?(?:(Ss)|(St7__cxx1112basic_string))"},
    };
    struct bb_arena arena = {0};
    struct bb_archive archive;
    struct bb_error ignored;
    size_t counts[2] = {0};
    bool opened = bb_archive_open_file(&arena, path, ZIP_RDONLY, &archive, &ignored) == 0;
    for (size_t i = 0; opened && i < BB_COUNT(evidence) && counts[0] == counts[1]; i++) {
        struct bb_regex *members = bb_regex_must(evidence[i].members);
        struct bb_regex *marks = bb_regex_must(evidence[i].marks);
        for (size_t member = 0; member < archive.names.len; member++)
            if (bb_regex_matches(members, archive.names.items[member]))
                count_in(&archive, member, marks, counts);
        bb_regex_free(members);
        bb_regex_free(marks);
    }
    bb_archive_close(&archive);
    bb_arena_release(&arena);
    /* A library that holds its own libstdc++ has both spellings, and says nothing. */
    return counts[1] > 3 * counts[0] ? 1 : counts[0] > 3 * counts[1] ? 0 : -1;
}
