#include "bisectbot/github/trigger.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

bool bb_signature_is_valid(const char *secret, const char *body, size_t len, const char *header)
{
    static const char prefix[] = "sha256=";
    unsigned char given[SHA256_DIGEST_LENGTH], expected[SHA256_DIGEST_LENGTH];
    if (!header || !bb_text_starts(header, prefix))
        return false;
    const char *hex = header + strlen(prefix);
    return bb_text_is_hex(hex, 2 * sizeof(given), 2 * sizeof(given)) &&
           OPENSSL_hexstr2buf_ex(given, sizeof(given), NULL, hex, '\0') == 1 &&
           EVP_Q_mac(NULL, "HMAC", NULL, "SHA256", NULL, secret, strlen(secret),
                     (const unsigned char *)body, len, expected, sizeof(expected), NULL) &&
           CRYPTO_memcmp(given, expected, sizeof(given)) == 0;
}
