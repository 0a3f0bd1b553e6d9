#include "fault.h"

static const char disk_note[] = "The machine ran out of disk space. No commit is to blame.";
static const char memory_note[] =
    "The process was killed or refused memory, which usually means that the machine ran out of "
    "it.";
static const char network_note[] =
    "A server could not be reached. The job may pass if it runs again.";
static const char machine_note[] = "The machine failed or was taken away while the job ran.";

static const struct {
    const char *keywords, *pattern, *note, *gist;
} faults[] = {
    [BB_FAULT_DISK] =
        {"No space left|quota exceeded|enough space|out of disk|ENOSPC",
         "No space left on device|[Dd]isk quota exceeded|not enough space on the disk|ENOSPC"
         "|running out of disk space",
         disk_note, "disk full"},
    [BB_FAULT_MEMORY] =
        {"Killed|SIGKILL|allocate memory|memory exhausted|oom-kill|oom_kill|Out of memory"
         "|signal 9|out of heap",
         "Killed signal terminated|compiler error: Killed|unable to execute command: Killed"
         "|SIGKILL|Cannot allocate memory|can't allocate memory|virtual memory exhausted|OOMKilled"
         "|oom[-_]kill|Out of memory: Kill|killed by signal: Killed|signal 9\\b|(?m:^) *MemoryError"
         "|paging file is too small|out of heap space",
         memory_note, "killed"},
    [BB_FAULT_NETWORK] =
        {"emporary failure|resolve host|service not known|is unreachable|No route to|timed out"
         "|handshake timeout|RPC failed|early EOF|end hung up|Max retries|Failed to connect"
         "|dns error|toomanyrequests|HTTP error|HTTP Error|HTTP status|returned error:|GET returned"
         "|ERROR 5|Server Error|sending request|curl: (|HTTP 000|Failed to fetch|not connect to",
         "Temporary failure (?:in name resolution|resolving)|Could not resolve host"
         "|Name or service not known|Network is unreachable|No route to host|Connection timed out"
         "|Read timed out|TLS handshake timeout|RPC failed|early EOF|remote end hung up"
         "|IncompleteRead|Max retries exceeded with url|Failed to connect to \\S+ port|dns error"
         "|toomanyrequests|(?:HTTP [Ee]rror|returned error:|GET returned|HTTP status \\w+ error"
         "|ERROR) \\(?(?:5\\d\\d|429)\\b|\\b5\\d\\d Server Error|429 Client Error"
         "|error sending request for url|HTTP 000 CONNECTION FAILED"
         "|(?m:^)E: Failed to fetch .*(?: 5\\d\\d |Hash Sum|onnect)|Could not connect to|(?:urlopen"
         "|Connection (?:broken|aborted)|curl:).*Connection reset|(?m:^)curl: "
         "\\((?:18|35|52|55|56)\\)",
         network_note, "network"},
    [BB_FAULT_MACHINE] =
        {"shutdown signal|lost communication|stopped hearing|ChannelClosed|Agent was removed"
         "|agent lost|uncorrectable|fallen off|Input/output error|Stale file|library version mis"
         "|DUE TO |Docker daemon|system failure",
         "runner has received a shutdown|lost communication with the server|stopped hearing from "
         "agent"
         "|ChannelClosedException|Agent was removed|agent lost|uncorrectable ECC|fallen off the bus"
         "|Input/output error|Stale file handle|Driver/library version mismatch|DUE TO "
         "(?:NODE|PREEMPT)"
         "|Cannot connect to the Docker daemon|runner system failure"
         "|No CUDA GPUs are available|busy or unavailable",
         machine_note, "machine"},
};

/* A test may print these about a server of its own. From a downloader they are faults. */
static const char failed_download[] =
    "Could not fetch URL \\S+ (?!404 )|HTTP error (?:403|408)|403 Forbidden|error sending request"
    "|Connection (?:reset|refused|broken|aborted)|Failed to (?:fetch|download)(?! and build)";

void bb_fault_add_keywords(struct bb_keywords *keywords, size_t owner)
{
    for (size_t fault = BB_FAULT_DISK; fault < BB_COUNT(faults); fault++)
        bb_keywords_add(keywords, faults[fault].keywords, owner);
}

enum bb_machine_fault bb_fault_in(struct bb_patterns *patterns, const char *text)
{
    for (enum bb_machine_fault fault = BB_FAULT_DISK; fault < BB_COUNT(faults); fault++)
        if (bb_patterns_find(patterns, faults[fault].pattern, text, NULL))
            return fault;
    return BB_FAULT_NONE;
}

void bb_fault_describe(enum bb_machine_fault fault, struct bb_draft *draft)
{
    draft->kind = BB_KIND_INFRA;
    draft->note = faults[fault].note;
    draft->gist = faults[fault].gist;
    draft->qualifier = NULL;
    draft->per_test = false;
}

enum bb_machine_fault bb_log_machine_fault(const char *output)
{
    struct bb_patterns patterns = {0};
    enum bb_machine_fault fault = bb_fault_in(&patterns, output);
    if (!fault && bb_patterns_find(&patterns, failed_download, output, NULL))
        fault = BB_FAULT_NETWORK;
    bb_patterns_release(&patterns);
    return fault;
}
