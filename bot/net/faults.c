#include "faults.h"

#include "bisectbot/base/memory.h"

static const char check_address[] = "check the address, the network and any proxy settings";
static const char check_certificates[] =
    "if the host uses a private certificate authority, name its certificate in SSL_CERT_FILE";
static const char try_again[] = "run the same command again when the host has recovered";

static const struct fault {
    CURLcode code;
    bool transient;
    const char *hint;
} faults[] = {
    {CURLE_COULDNT_RESOLVE_PROXY, true, check_address},
    {CURLE_COULDNT_RESOLVE_HOST, true, check_address},
    {CURLE_COULDNT_CONNECT, true, check_address},
    {CURLE_OPERATION_TIMEDOUT, true, try_again},
    {CURLE_SSL_CONNECT_ERROR, true, check_address},
    {CURLE_GOT_NOTHING, true, try_again},
    {CURLE_SEND_ERROR, true, try_again},
    {CURLE_RECV_ERROR, true, try_again},
    {CURLE_PARTIAL_FILE, true, try_again},
    {CURLE_PEER_FAILED_VERIFICATION, false, check_certificates},
    {CURLE_SSL_CACERT_BADFILE, false, "check the file that SSL_CERT_FILE or PIP_CERT names"},
};

static const struct fault *find(CURLcode code)
{
    for (size_t i = 0; i < BB_COUNT(faults); i++)
        if (faults[i].code == code)
            return &faults[i];
    return NULL;
}

bool bb_status_is_transient(int status)
{
    /* 499 and 520 to 529 are what content networks answer for a lost origin. */
    static const int statuses[] = {408, 425, 429, 499, 500, 502, 503, 504};
    for (size_t i = 0; i < BB_COUNT(statuses); i++)
        if (statuses[i] == status)
            return true;
    return status >= 520 && status <= 529;
}

bool bb_curl_is_transient(CURLcode code)
{
    const struct fault *fault = find(code);
    return fault && fault->transient;
}

const char *bb_curl_hint(CURLcode code)
{
    const struct fault *fault = find(code);
    return fault ? fault->hint : check_address;
}
