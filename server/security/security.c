#include "server/security/security.h"

#include "base/clock.h"
#include "base/log.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <sys/stat.h>
#include <xxhash.h>

static uint64_t stamp_of(const char *path, uint64_t seed)
{
    struct stat facts;
    if (!path || stat(path, &facts) != 0)
        return seed;
    int64_t parts[] = {(int64_t)facts.st_ino, facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    return XXH3_64bits_withSeed(parts, sizeof parts, seed);
}

/* A file that is being written in place may look whole when it is not. */
static bool is_due(struct file_stamps *stamps, uint64_t now, bool anyway)
{
    bool due = anyway || (now != stamps->read && now == stamps->seen);
    *stamps = (struct file_stamps){due ? now : stamps->read, now};
    return due;
}

/* Without it, an encrypted key would be asked about on the terminal. */
static int give_no_passphrase(char *space, int room, int writing, void *context)
{
    (void)space, (void)room, (void)writing, (void)context;
    return -1;
}

static SSL_CTX *refuse_file(SSL_CTX *tls, const char *what, const char *path, struct error *err)
{
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    error_describe(err, "F0000",
                   "The files must be PEM, and the key must be the certificate's and not encrypted.",
                   "could not load the TLS %s %s: %s", what, path, reason ? reason : "unknown cause");
    ERR_clear_error();
    SSL_CTX_free(tls);
    return NULL;
}

/* No session is resumed, so every connection is judged by the files as they now are. */
static SSL_CTX *load_tls(const struct security_files *files, struct error *err)
{
    ERR_clear_error();
    SSL_CTX *tls = SSL_CTX_new(TLS_method());
    if (!tls)
        return refuse_file(tls, "certificate", files->certificate, err);
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF |
                                 SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_num_tickets(tls, 0);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                              SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb(tls, give_no_passphrase);
    if (!SSL_CTX_set_cipher_list(tls, "ECDHE+AESGCM:ECDHE+CHACHA20") ||
        SSL_CTX_use_certificate_chain_file(tls, files->certificate) != 1)
        return refuse_file(tls, "certificate", files->certificate, err);
    if (SSL_CTX_use_PrivateKey_file(tls, files->key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(tls) != 1)
        return refuse_file(tls, "key", files->key, err);
    if (files->authority && SSL_CTX_load_verify_file(tls, files->authority) != 1)
        return refuse_file(tls, "authority", files->authority, err);
    return tls;
}

/* This and the next return 1 if they have loaded something, 0 if there was no need, or -1. */
static int renew_tls(struct security *security, bool anyway, struct error *err)
{
    const struct security_files *files = &security->files;
    uint64_t stamp = stamp_of(files->certificate, stamp_of(files->key, stamp_of(files->authority, 0)));
    if (!files->certificate || !is_due(&security->tls_stamps, stamp, anyway))
        return 0;
    SSL_CTX *fresh = load_tls(files, err);
    if (!fresh)
        return -1;
    pthread_mutex_lock(&security->mutex);
    SSL_CTX_free(security->tls);
    security->tls = fresh;
    pthread_mutex_unlock(&security->mutex);
    return 1;
}

static int renew_users(struct security *security, bool anyway, struct error *err)
{
    uint64_t stamp = stamp_of(security->files.users, 0);
    if (!security->files.users || !is_due(&security->users_stamps, stamp, anyway))
        return 0;
    struct users *fresh = users_load(security->files.users, err);
    if (!fresh)
        return -1;
    pthread_mutex_lock(&security->mutex);
    struct users *old = atomic_exchange(&security->users, fresh);
    pthread_mutex_unlock(&security->mutex);
    users_release(old);
    return 1;
}

int security_open(struct security *security, const struct security_files *files, struct error *err)
{
    *security = (struct security){.files = *files, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (files->users && RAND_bytes(security->secret, sizeof security->secret) != 1)
        return error_set(err, "58000", NULL, "could not get random bytes");
    security->throttle.seed = XXH3_64bits(security->secret, sizeof security->secret);
    return renew_users(security, true, err) < 0 || renew_tls(security, true, err) < 0 ? -1 : 0;
}

void security_close(struct security *security)
{
    users_release(security->users);
    SSL_CTX_free(security->tls);
}

static void report(int outcome, const char *what, const struct error *err)
{
    if (outcome > 0)
        log_line(LOG_INFO, "reloaded the %s", what);
    else if (outcome < 0)
        log_line(LOG_ERROR, "keeping the old %s: %s%s%s", what, err->context, *err->context ? ": " : "",
                 err->message);
}

void security_reload(struct security *security, bool all)
{
    struct error err = {0};
    report(renew_users(security, all, &err), "users", &err);
    report(renew_tls(security, all, &err), "certificates", &err);
}

struct users *security_users(struct security *security)
{
    pthread_mutex_lock(&security->mutex);
    struct users *users = security->users;
    users->references++;
    pthread_mutex_unlock(&security->mutex);
    return users;
}

struct verifier security_verifier(const struct security *security, const struct users *users,
                                  const char *name)
{
    struct verifier invented;
    verifier_invent(security->secret, name, &invented);
    const struct user *user = users_find(users, name);
    return user ? user->verifier : invented;
}

static uint32_t now_s(void)
{
    return (uint32_t)(clock_monotonic_us() / 1000000);
}

int security_check_throttle(struct security *security, const char *name, const char *remote,
                            struct error *err)
{
    pthread_mutex_lock(&security->mutex);
    bool is_allowed = throttle_allows(&security->throttle, remote, name, now_s());
    if (!is_allowed)
        complain(&security->complaints, "throttling log-ins from %s, where too many have failed", remote);
    pthread_mutex_unlock(&security->mutex);
    return is_allowed ? 0
                      : error_set(err, "28000", "Wait a second, and try again.",
                                  "too many failed log-ins for user \"%s\"", name);
}

int security_refuse(struct security *security, const char *name, const char *remote, struct error *err)
{
    pthread_mutex_lock(&security->mutex);
    throttle_note_failure(&security->throttle, remote, name, now_s());
    /* An unknown name may be a password in the wrong field. */
    if (users_find(security->users, name))
        complain(&security->complaints, "refused a wrong password for the user \"%s\" from %s", name, remote);
    else
        complain(&security->complaints, "refused an unknown user from %s", remote);
    pthread_mutex_unlock(&security->mutex);
    return error_set(err, "28P01", NULL, "password authentication failed for user \"%s\"", name);
}

bool security_encrypt(struct security *security, struct stream *stream, enum tls_role role)
{
    pthread_mutex_lock(&security->mutex);
    SSL *tls = stream->tls = SSL_new(security->tls);
    pthread_mutex_unlock(&security->mutex);
    if (!tls || !SSL_set_fd(tls, stream->socket))
        return false;
    if (role != TLS_SERVE_CLIENT)
        SSL_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (role == TLS_CALL_PEER)
        SSL_set_connect_state(tls);
    else
        SSL_set_accept_state(tls);
    return true;
}
