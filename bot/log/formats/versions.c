/* Lines that name versions and commits. */
#include "formats.h"

#include <stdio.h>
#include <string.h>

#define NAME "([A-Za-z][\\w.+-]*)"
#define VERSION "v?(\\d[\\w.+!]*(?<![.]))"

enum {
    TABLE_LINES_MAX = 5000
};

static struct bb_package *note(struct bb_scan *scan, const struct bb_match *match,
                               enum bb_certainty certainty)
{
    const char *version = bb_scan_group(scan, match, 2);
    if (strchr(version, '%'))
        version = bb_text_replace(bb_scan_arena(scan), version, "%2B", "+");
    return bb_inventory_version(&scan->inventory, bb_scan_group(scan, match, 1), version,
                                certainty);
}

static struct bb_package *mark_in_environment(struct bb_package *package)
{
    if (package && !bb_text_equal(package->name, "python"))
        package->in_environment = true;
    return package;
}

static struct bb_package *note_each(struct bb_scan *scan, const char *text, const char *pattern,
                                    bool installs)
{
    const struct bb_regex *regex = bb_patterns_get(&scan->patterns, pattern);
    struct bb_package *package = NULL;
    struct bb_match match;
    for (size_t at = 0; bb_regex_find(regex, text, strlen(text), at, &match);
         at = match.groups[0].end) {
        package = note(scan, &match, BB_SEEN_INSTALLED);
        if (installs && mark_in_environment(package))
            package->installed = true;
    }
    return package;
}

static int read_installed(struct bb_scan *scan)
{
    /* pip indents the installs of a build's own, isolated environment. */
    if (bb_scan_line(scan, 0)->indent > 1 &&
        bb_scan_match(scan, 1, "Installing \\w+ dependencies", NULL))
        return 0;
    note_each(scan, scan->match.subject, " (\\S+)-(\\d[^\\s-]*)(?!\\S)", true);
    scan->ledger.now.phase++;
    return 0;
}

static int read_uninstalled(struct bb_scan *scan)
{
    struct bb_package *package = bb_inventory_package(&scan->inventory, bb_scan_own_group(scan, 1));
    if (package)
        package->folder = NULL;
    return 0;
}

static int read_present(struct bb_scan *scan)
{
    struct bb_package *package =
        bb_inventory_version(&scan->inventory, bb_scan_own_group(scan, 1),
                             bb_scan_own_group(scan, 3), BB_SEEN_INSTALLED);
    bb_inventory_folder(&scan->inventory, mark_in_environment(package), bb_scan_own_group(scan, 2));
    return 0;
}

static int read_pinned(struct bb_scan *scan)
{
    bool installs = scan->match.subject[0] == '+';
    struct bb_package *package =
        note(scan, &scan->match, installs ? BB_SEEN_INSTALLED : BB_SEEN_NAMED);
    if (mark_in_environment(package))
        package->installed |= installs;
    return 0;
}

static int read_one_install(struct bb_scan *scan)
{
    struct bb_package *package = mark_in_environment(note(scan, &scan->match, BB_SEEN_INSTALLED));
    if (package)
        package->installed = true;
    return 0;
}

/* pip names the installed packages whose requirements it has just broken. */
static int read_left_behind(struct bb_scan *scan)
{
    mark_in_environment(note(scan, &scan->match, BB_SEEN_INSTALLED));
    return BB_NOT_MINE;
}

static int read_fetched(struct bb_scan *scan)
{
    note(scan, &scan->match, BB_SEEN_FETCHED);
    return 0;
}

static int read_named(struct bb_scan *scan)
{
    static const char no_names[] =
        "^(?i:the|a|this|using|with|current|latest|new|old|api|and|to|of)$";
    if (!bb_patterns_find(&scan->patterns, no_names, bb_scan_own_group(scan, 1), NULL))
        note(scan, &scan->match, BB_SEEN_NAMED);
    return BB_NOT_MINE;
}

static int read_table(struct bb_scan *scan)
{
    struct bb_match row;
    int at = bb_scan_match(scan, 1, "^-+ -", NULL) ? 2 : 1;
    for (;
         at < TABLE_LINES_MAX &&
         bb_scan_match(scan, at, "^" NAME " +" VERSION "(?: +(/\\S+|[A-Z]:\\S+))?(?: .*)?$", &row);
         at++) {
        struct bb_package *package = mark_in_environment(note(scan, &row, BB_SEEN_INSTALLED));
        if (row.groups[3].set)
            bb_inventory_folder(&scan->inventory, package, bb_scan_group(scan, &row, 3));
    }
    return at - 1;
}

static int read_pip_show(struct bb_scan *scan)
{
    struct bb_match found;
    int at = 0;
    if (!bb_scan_match(scan, -1, "^Name: " NAME "$", &found))
        return BB_NOT_MINE;
    struct bb_package *package =
        bb_inventory_version(&scan->inventory, bb_scan_group(scan, &found, 1),
                             bb_scan_own_group(scan, 1), BB_SEEN_INSTALLED);
    mark_in_environment(package);
    if (bb_scan_seek(scan, 1, 10, "^Location: ", &at))
        bb_inventory_folder(&scan->inventory, package,
                            bb_scan_body(scan, at) + strlen("Location: "));
    return 0;
}

static int read_pytest_header(struct bb_scan *scan)
{
    note_each(scan, scan->match.subject, "(Python|pytest|pluggy)[ -]" VERSION, false);
    return 0;
}

/* A line that gives a commit may say that it is a checkout, and of which version. */
static int read_commit(struct bb_scan *scan)
{
    const char *name = bb_scan_own_group(scan, 1);
    struct bb_package *package = bb_inventory_package(&scan->inventory, name);
    struct bb_match version;
    if (!package)
        return 0;
    (void)snprintf(package->commit, sizeof(package->commit), "%s",
                   bb_text_lower(bb_scan_arena(scan), bb_scan_own_group(scan, 2)));
    package->built |= strstr(scan->match.subject, "checkout") != NULL;
    if (bb_scan_match(scan, 0, "\\bversion " VERSION, &version))
        bb_inventory_version(&scan->inventory, name, bb_scan_group(scan, &version, 1),
                             BB_SEEN_INSTALLED);
    return 0;
}

const struct bb_format bb_version_formats[] = {
    {"Successfully installed", "^Successfully installed ", .read = read_installed},
    {"Successfully uninstalled", "^Successfully uninstalled (\\S+)-\\d", .read = read_uninstalled},
    {"already satisfied",
     "^Requirement already satisfied: ([\\w.-]+)\\S* in (\\S+) .*\\((\\d[^()\\s]*)\\)$",
     .read = read_present},
    {", but you have |which is not installed",
     "^" NAME " " VERSION " (?:requires|has requirement) ", .read = read_left_behind},
    {"==0|==1|==2|==3|==4|==5|==6|==7|==8|==9",
     "^(?:[+~] )?([A-Za-z][\\w.-]*)==" VERSION "(?: \\(from .*)?$", .read = read_pinned},
    {"Installing |Updating |Downgrading ",
     "^(?:-|•) (?:Installing|Updating|Downgrading) " NAME " \\((?:\\S+ -> )?" VERSION "[ )]",
     .read = read_one_install},
    {"conda-forge/|pkgs/main/", /* conda's plan: "numpy  conda-forge/linux-64::numpy-2.1.0-py312_0"
                                 */
     "^[\\w.-]+ +\\S+::([\\w.-]+)-(\\d[^\\s-]*)-[^\\s-]+$", .read = read_one_install},
    {"Downloading |Using cached|Processing |Saved ",
     "^(?:Downloading|Using cached|Processing|Saved) (?:\\S*/)?(\\w+)-(\\d[^\\s-]*)-\\S+\\.whl",
     .read = read_fetched},
    {"Package  |Package V|# Name  ", "^(?:Package|# Name) +Version\\b", .read = read_table},
    {"Version: ", "^Version: " VERSION "$", .read = read_pip_show},
    {"-- Python ", "^platform \\S+ -- Python ", .read = read_pytest_header},
    {"ommit|COMMIT|_HASH|_SHA=|_SHA:|git_version|git version|evision",
     "^(?:-- )?([A-Za-z][\\w-]*?)(?:\\.version\\.|[ _])(?i:(?:git[ _])?(?:commit(?:[ _](?:id"
     "|hash|sha))?|hash|sha|revision)"
     "|git[ _]version)(?: is)?[ :=]+['\"]?([0-9a-fA-F]{7,40})\\b",
     .read = read_commit},
    {" version|_version__| Version|_VERSION|_RELEASE|identification is|Python 3|built from| (GCC) "
     "|Found Python|release 1",
     "^(?:-- )?(?|(?:Building |Using |Apple |Ubuntu |Debian )?" NAME
     "(?: [Vv]ersion(?: is| ?[:=])?|\\.__version__ ?[:=]?) '?" VERSION
     "|([A-Z]+)_(?:VERSION|RELEASE)(?:: |=)" VERSION "$|The \\w+ compiler identification is " NAME
     " " VERSION "|(?:Using )?(C?Python) " VERSION "(?:$| interp| env)|" NAME " " VERSION
     " \\(built from|(gcc) \\(.*\\) " VERSION "|(Cuda) compilation tools, release " VERSION ")",
     .read = read_named},
    {0},
};
