#include "patch_reader.h"

#include <string.h>

enum {
    HEADER_MAX_BYTES = 8300, /* two paths */
    LINE_MAX_BYTES = 1000,
};

static void emit(const struct bb_patch_reader *reader, enum bb_patch_kind kind, const char *text)
{
    reader->handlers.item(reader->handlers.context, &(struct bb_patch_item){kind, text});
}

static void emit_pending(struct bb_patch_reader *reader)
{
    if (reader->file_pending)
        emit(reader, reader->file_kind, bb_buf_text(&reader->path));
    if (reader->hunk_pending)
        emit(reader, BB_PATCH_HUNK, bb_buf_text(&reader->heading));
    reader->file_pending = reader->hunk_pending = false;
}

static void end_file(struct bb_patch_reader *reader)
{
    if (!reader->merge)
        emit_pending(reader);
    reader->file_pending = reader->hunk_pending = false;
    reader->columns = 0;
}

/* git quotes a path that holds a quote or a control character. Its escapes are left as they are. */
static void set_path(struct bb_patch_reader *reader, const char *path, size_t len)
{
    size_t quotes = len > 2 && path[0] == '"';
    bb_buf_truncate(&reader->path, 0);
    bb_buf_append(&reader->path, path + quotes, len - 2 * quotes);
}

/* `names` is "--git PATH PATH" or "--cc PATH". The paths differ only if "rename" lines follow. */
static void start_file(struct bb_patch_reader *reader, const char *names)
{
    end_file(reader);
    reader->merge = !bb_text_starts(names, "--git ");
    names += strcspn(names, " ");
    names += *names == ' ';
    set_path(reader, names, reader->merge ? strlen(names) : strlen(names) / 2);
    reader->file_kind = BB_PATCH_FILE_CHANGED;
    reader->file_pending = true;
}

static void read_header(struct bb_patch_reader *reader, const char *line)
{
    static const char FROM[] = "rename from ", TO[] = "rename to ";
    if (bb_text_starts(line, "new file ")) {
        reader->file_kind = BB_PATCH_FILE_ADDED;
    } else if (bb_text_starts(line, "deleted file ")) {
        reader->file_kind = BB_PATCH_FILE_REMOVED;
    } else if (bb_text_starts(line, FROM)) {
        set_path(reader, line + strlen(FROM), strlen(line + strlen(FROM)));
        emit(reader, BB_PATCH_FILE_REMOVED, bb_buf_text(&reader->path));
    } else if (bb_text_starts(line, TO)) {
        set_path(reader, line + strlen(TO), strlen(line + strlen(TO)));
        reader->file_kind = BB_PATCH_FILE_ADDED;
    }
}

/* "@@ -1,2 +3,4 @@ heading", with one more @ for each further parent. */
static void start_hunk(struct bb_patch_reader *reader, const char *line)
{
    size_t marks = strspn(line, "@");
    const char *heading = line + marks + strcspn(line + marks, "@");
    heading += strspn(heading, "@");
    reader->columns = marks - 1;
    bb_buf_truncate(&reader->heading, 0);
    bb_buf_puts(&reader->heading, heading + (*heading == ' '));
    reader->hunk_pending = true;
}

static void read_change(struct bb_patch_reader *reader, char *line, size_t len)
{
    bool added = strspn(line, "+") >= reader->columns;
    if (!added && strspn(line, "-") < reader->columns)
        return;
    if (len - reader->columns > LINE_MAX_BYTES)
        line[reader->columns + LINE_MAX_BYTES] = '\0';
    emit_pending(reader);
    emit(reader, added ? BB_PATCH_LINE_ADDED : BB_PATCH_LINE_REMOVED, line + reader->columns);
}

/* Each line of a file comes after a sign, so none can pass for a header. */
static void read_line(struct bb_patch_reader *reader, char *line, size_t len)
{
    if (reader->columns && (line[0] == '+' || line[0] == '-')) {
        read_change(reader, line, len);
    } else if (bb_text_starts(line, "commit ")) {
        end_file(reader);
        reader->handlers.commit(reader->handlers.context, line + strlen("commit "));
    } else if (bb_text_starts(line, "diff ")) {
        start_file(reader, line + strlen("diff "));
    } else if (bb_text_starts(line, "@@")) {
        start_hunk(reader, line);
    } else if (!reader->columns) {
        read_header(reader, line);
    }
}

void bb_patch_reader_feed(struct bb_patch_reader *reader, const char *data, size_t len)
{
    for (const char *end = data + len; data < end;) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));
        size_t part = (size_t)((newline ? newline : end) - data);
        bb_buf_append(&reader->line, data, BB_MIN(part, HEADER_MAX_BYTES - reader->line.len));
        if (!newline)
            return;
        if (reader->line.len)
            read_line(reader, reader->line.data, reader->line.len);
        bb_buf_truncate(&reader->line, 0);
        data = newline + 1;
    }
}

void bb_patch_reader_finish(struct bb_patch_reader *reader)
{
    end_file(reader);
    bb_buf_release(&reader->line);
    bb_buf_release(&reader->path);
    bb_buf_release(&reader->heading);
}
