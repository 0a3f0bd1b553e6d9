#include "ssh_login.h"

#include "known_hosts.h"

#include "bisectbot/base/base64.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/os/file.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define ADDRESS "^(?:(.+)@)?(?|\\[([^]]+)\\]|([^:@]+))(?::(\\d+))?$"
#define SYSTEM_KNOWN_HOSTS "/etc/ssh/ssh_known_hosts"

enum {
    CONNECT_TIMEOUT_SECONDS = 30,
    FILE_MAX_BYTES = 64 << 20,
    /* The first version that signs with RSA as OpenSSH 8.8 and later require. */
    RSA_SHA2_VERSION = 0x010b00,
};

struct login {
    struct bb_arena *arena;
    struct bb_ssh *ssh;
    const struct bb_ssh_options *options;
    const char *user, *host, *port, *home;
    const char *name, *known_hosts;
    struct bb_known_host known;
    bool tried_rsa;
};

int bb_ssh_explain(const struct bb_ssh *ssh, struct bb_error *err)
{
    char *message = NULL;
    libssh2_session_last_error(ssh->session, &message, NULL, 0);
    return message && message[0] ? bb_error_cause(err, "%s", message) : -1;
}

static int read_address(struct login *login, struct bb_error *err)
{
    const char *address = login->options->address, *home = getenv("HOME");
    const struct passwd *account = getpwuid(getuid());
    struct bb_regex *pattern = bb_regex_must(ADDRESS);
    struct bb_match match;
    bool found = bb_regex_find(pattern, address, strlen(address), 0, &match);
    bb_regex_free(pattern);
    if (found) {
        login->user = bb_match_text(login->arena, &match, 1);
        login->host = bb_match_text(login->arena, &match, 2);
        login->port = bb_match_text(login->arena, &match, 3);
    }
    if (!login->user && account)
        login->user = bb_text_copy(login->arena, account->pw_name);
    if (!login->host || !login->user) {
        bb_fail_usage(err, "'%s' is not an SSH address", address);
        return bb_error_hint(err, "write it as USER@HOST or USER@HOST:PORT");
    }
    login->home = bb_text_copy(login->arena, home ? home : account ? account->pw_dir : "/");
    login->port = login->port ? login->port : "22";
    login->name = strcmp(login->port, "22") == 0
                      ? login->host
                      : bb_text_format(login->arena, "[%s]:%s", login->host, login->port);
    return 0;
}

static int read_known_hosts(struct login *login, struct bb_error *err)
{
    const char *given = login->options->known_hosts;
    login->known_hosts =
        given ? given : bb_path_join(login->arena, login->home, ".ssh/known_hosts");
    const char *paths[] = {login->known_hosts, SYSTEM_KNOWN_HOSTS};
    for (size_t i = 0; i < BB_COUNT(paths); i++) {
        struct bb_bytes text;
        if (!bb_file_exists(paths[i]))
            continue;
        if (bb_file_read(login->arena, paths[i], FILE_MAX_BYTES, &text, err) < 0)
            return -1;
        bb_known_hosts_read(login->arena, text.data, login->name, &login->known);
    }
    if (login->known.keys.len)
        return 0;
    bb_fail_usage(err, "its host key is not in %s", login->known_hosts);
    return bb_error_hint(err, "confirm the key with the host's owner, add it, and run the same "
                              "command again");
}

static int connect_to(const struct addrinfo *address)
{
    struct timeval limit = {.tv_sec = CONNECT_TIMEOUT_SECONDS};
    int on = 1, fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0)
        return fd;
    close(fd);
    return -1;
}

static int open_socket(const struct login *login, struct bb_error *err)
{
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found = NULL;
    int problem = getaddrinfo(login->host, login->port, &wanted, &found);
    if (problem)
        return bb_fail(err, "cannot find the host '%s': %s", login->host, gai_strerror(problem));
    for (const struct addrinfo *at = found; at && login->ssh->socket < 0; at = at->ai_next)
        login->ssh->socket = connect_to(at);
    int status =
        login->ssh->socket < 0 ? bb_fail_errno(err, "cannot connect to %s", login->name) : 0;
    freeaddrinfo(found);
    return status;
}

static int fail_on_rsa(const char *what, struct bb_error *err)
{
    bb_fail_usage(err, "libssh2 %s cannot use %s with this server", libssh2_version(0), what);
    bb_error_cause(err, "it signs RSA only with SHA-1, which OpenSSH 8.8 and later refuse");
    return bb_error_hint(err, "use an ed25519 or ECDSA key, or libssh2 1.11 or later");
}

/* The server is asked only for a type of key that can be checked. */
static int shake_hands(const struct login *login, struct bb_error *err)
{
    LIBSSH2_SESSION *session = login->ssh->session;
    struct bb_texts types = {0};
    bool only_rsa = true;
    for (size_t i = 0; i < login->known.types.len; i++) {
        bool rsa = !strcmp(login->known.types.items[i], "ssh-rsa");
        bb_texts_add(login->arena, &types,
                     rsa ? "rsa-sha2-512,rsa-sha2-256,ssh-rsa" : login->known.types.items[i]);
        only_rsa = only_rsa && rsa;
    }
    int problem = libssh2_session_method_pref(session, LIBSSH2_METHOD_HOSTKEY,
                                              bb_texts_join(login->arena, &types, ","));
    if (!problem)
        problem = libssh2_session_handshake(session, login->ssh->socket);
    if (!problem)
        return 0;
    if (problem == LIBSSH2_ERROR_KEX_FAILURE && only_rsa && !libssh2_version(RSA_SHA2_VERSION))
        return fail_on_rsa("the RSA host key, the only one that is known,", err);
    bb_fail(err, "the SSH handshake with %s failed", login->name);
    if (problem == LIBSSH2_ERROR_KEX_FAILURE)
        bb_error_hint(err,
                      "the server must offer a type of host key that %s has, and a cipher "
                      "and a MAC that libssh2 %s knows",
                      login->known_hosts, libssh2_version(0));
    return bb_ssh_explain(login->ssh, err);
}

static int check_host_key(const struct login *login, struct bb_error *err)
{
    size_t len = 0;
    const char *blob = libssh2_session_hostkey(login->ssh->session, &len, NULL);
    const char *key = blob ? bb_base64_encode(login->arena, blob, len) : "";
    if (bb_texts_contain(&login->known.revoked, key))
        bb_fail_usage(err, "its host key is marked as revoked");
    else if (!bb_texts_contain(&login->known.keys, key))
        bb_fail_usage(err, "its host key is not the one in %s", login->known_hosts);
    else
        return 0;
    return bb_error_hint(err, "ask the host's owner whether the key has changed; if not, someone "
                              "may be intercepting the connection");
}

static bool names_rsa(const void *data, size_t len)
{
    return memmem(data, len, "\0\0\0\7ssh-rsa", 11) != NULL;
}

/* OpenSSH's format has the public key in the clear near its start. */
static bool is_rsa_file(struct bb_arena *arena, const char *path)
{
    struct bb_bytes text;
    struct bb_error ignored;
    size_t len = 0;
    if (bb_file_read(arena, path, FILE_MAX_BYTES, &text, &ignored) < 0)
        return false;
    const char *start = bb_regex_capture(arena, "-----([A-Za-z0-9+/]{160})",
                                         bb_text_replace(arena, text.data, "\n", ""));
    const unsigned char *data = start ? bb_base64_decode(arena, start, &len) : NULL;
    return strstr(text.data, "BEGIN RSA") || (data && names_rsa(data, len));
}

static bool try_file(struct login *login, const char *path)
{
    if (!bb_file_exists(path))
        return false;
    login->tried_rsa = login->tried_rsa || is_rsa_file(login->arena, path);
    return libssh2_userauth_publickey_fromfile_ex(login->ssh->session, login->user,
                                                  (unsigned)strlen(login->user), NULL, path,
                                                  "") == 0;
}

static bool try_agent(struct login *login)
{
    LIBSSH2_AGENT *agent = libssh2_agent_init(login->ssh->session);
    struct libssh2_agent_publickey *identity = NULL;
    bool accepted = false;
    if (!agent)
        return false;
    if (libssh2_agent_connect(agent) == 0 && libssh2_agent_list_identities(agent) == 0) {
        while (!accepted && libssh2_agent_get_identity(agent, &identity, identity) == 0) {
            login->tried_rsa = login->tried_rsa || names_rsa(identity->blob, identity->blob_len);
            accepted = libssh2_agent_userauth(agent, login->user, identity) == 0;
        }
    }
    libssh2_agent_free(agent);
    return accepted;
}

static bool try_defaults(struct login *login)
{
    static const char *const files[] = {".ssh/id_ed25519", ".ssh/id_ecdsa", ".ssh/id_rsa"};
    bool accepted = try_agent(login);
    for (size_t i = 0; i < BB_COUNT(files) && !accepted; i++)
        accepted = try_file(login, bb_path_join(login->arena, login->home, files[i]));
    return accepted;
}

static int authenticate(struct login *login, struct bb_error *err)
{
    const char *key = login->options->key;
    if (key && access(key, R_OK) < 0) {
        bb_fail_errno(err, "cannot read the key '%s'", key);
        err->kind = BB_ERROR_USAGE;
        return -1;
    }
    if (key ? try_file(login, key) : try_defaults(login))
        return 0;
    int problem = libssh2_session_last_errno(login->ssh->session);
    if (problem == LIBSSH2_ERROR_TIMEOUT || problem == LIBSSH2_ERROR_SOCKET_DISCONNECT ||
        problem == LIBSSH2_ERROR_SOCKET_RECV || problem == LIBSSH2_ERROR_SOCKET_SEND)
        return bb_fail(err, "the connection to %s was lost while logging in", login->name);
    if (login->tried_rsa && !libssh2_version(RSA_SHA2_VERSION))
        return fail_on_rsa("an RSA key", err);
    bb_fail_usage(err, "%s does not let %s in with %s", login->name, login->user,
                  key ? key : "the agent's keys or the default ones");
    bb_ssh_explain(login->ssh, err);
    return bb_error_hint(err, "add the public key to authorized_keys there; for a key with a "
                              "passphrase, load it into ssh-agent and leave `key` out");
}

int bb_ssh_login(struct bb_ssh *ssh, const struct bb_ssh_options *options, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct login login = {.arena = &arena, .ssh = ssh, .options = options};
    *ssh = (struct bb_ssh){.socket = -1};
    if (libssh2_init(0) != 0 || !(ssh->session = libssh2_session_init()))
        return bb_fail(err, "cannot start libssh2");
    libssh2_session_set_timeout(ssh->session, CONNECT_TIMEOUT_SECONDS * 1000L);
    bool logged_in = read_address(&login, err) == 0 && read_known_hosts(&login, err) == 0 &&
                     open_socket(&login, err) == 0 && shake_hands(&login, err) == 0 &&
                     check_host_key(&login, err) == 0 && authenticate(&login, err) == 0;
    bb_arena_release(&arena);
    return logged_in ? 0 : -1;
}

/* The socket is shut first, so that freeing never waits for a host that is gone. */
void bb_ssh_close(struct bb_ssh *ssh)
{
    if (ssh->socket >= 0)
        shutdown(ssh->socket, SHUT_RDWR);
    if (ssh->session) {
        libssh2_session_set_blocking(ssh->session, 1);
        libssh2_session_free(ssh->session);
        libssh2_exit();
    }
    if (ssh->socket >= 0)
        close(ssh->socket);
}
