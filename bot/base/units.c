#include "bisectbot/base/units.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* Sums and differences of accepted values stay far from overflow. */
#define AMOUNT_MAX 1e16

struct unit {
    const char *names[5];
    double factor;
};

static const struct unit durations[] = {
    {{"ms"}, 1},
    {{"s", "sec", "secs", "second", "seconds"}, 1e3},
    {{"m", "min", "mins", "minute", "minutes"}, 60e3},
    {{"h", "hr", "hrs", "hour", "hours"}, 3600e3},
    {{"d", "day", "days"}, 86400e3},
    {{"w", "week", "weeks"}, 7 * 86400e3},
    {{NULL}, 0},
};

static const struct unit sizes[] = {
    {{"B", ""}, 1},
    {{"KiB", "k", "kb"}, 0x1p10},
    {{"MiB", "m", "mb"}, 0x1p20},
    {{"GiB", "g", "gb"}, 0x1p30},
    {{"TiB", "t", "tb"}, 0x1p40},
    {{NULL}, 0},
};

static bool read_number(const char **at, double *number)
{
    size_t digits = 0;
    double scale = 1;
    for (*number = 0; **at >= '0' && **at <= '9'; (*at)++, digits++)
        *number = *number * 10 + (**at - '0');
    if (**at == '.') {
        for ((*at)++; **at >= '0' && **at <= '9'; (*at)++, digits++) {
            scale /= 10;
            *number += (**at - '0') * scale;
        }
    }
    return digits > 0;
}

static double factor_of(const struct unit *units, const char *name, size_t len)
{
    for (const struct unit *unit = units; unit->names[0]; unit++)
        for (size_t i = 0; i < BB_COUNT(unit->names) && unit->names[i]; i++)
            if (strlen(unit->names[i]) == len && strncasecmp(unit->names[i], name, len) == 0)
                return unit->factor;
    return 0;
}

/* Reads one number and its unit, and adds them to the total. */
static bool add_amount(const char **at, const struct unit *units, double *total)
{
    double number = 0;
    *at += strspn(*at, " ");
    if (!read_number(at, &number))
        return false;
    *at += strspn(*at, " ");
    size_t len = strspn(*at, LETTERS);
    double factor = factor_of(units, *at, len);
    *at += len + strspn(*at + len, " ");
    *total += number * factor;
    return factor > 0 && *total < AMOUNT_MAX;
}

bool bb_duration_parse(const char *text, int64_t *ms)
{
    double total = 0.5;
    do {
        if (!add_amount(&text, durations, &total))
            return false;
    } while (*text);
    *ms = (int64_t)total;
    return true;
}

bool bb_size_parse(const char *text, int64_t *bytes)
{
    double total = 0.5;
    if (!add_amount(&text, sizes, &total) || *text)
        return false;
    *bytes = (int64_t)total;
    return true;
}

const char *bb_duration_text(struct bb_arena *arena, double seconds)
{
    if (seconds < 9.95)
        return bb_text_format(arena, "%.1f s", seconds);
    if (seconds < 119.5)
        return bb_text_format(arena, "%.0f s", seconds);
    long long minutes = (long long)(BB_MIN(seconds, AMOUNT_MAX) / 60 + 0.5);
    if (minutes < 120)
        return bb_text_format(arena, "%lld min", minutes);
    if (minutes % 60 == 0)
        return bb_text_format(arena, "%lld h", minutes / 60);
    return bb_text_format(arena, "%lld h %lld min", minutes / 60, minutes % 60);
}

const char *bb_size_text(struct bb_arena *arena, int64_t bytes)
{
    const struct unit *unit = sizes;
    while (unit[1].names[0] && (double)bytes >= unit[1].factor)
        unit++;
    return bb_text_format(arena, "%.*f %s", unit == sizes ? 0 : 1, (double)bytes / unit->factor,
                          unit->names[0]);
}

const char *bb_time_text(struct bb_arena *arena, int64_t seconds)
{
    time_t moment = (time_t)seconds;
    struct tm parts;
    char text[64] = "";
    if (gmtime_r(&moment, &parts))
        strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
    return bb_text_copy(arena, text);
}
