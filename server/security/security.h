/* server/security/security.h: a node's users and certificates, as their files now have them. Any thread may
 * call, apart from security_reload(), which is for one. */
#pragma once

#include "server/complaints.h"
#include "server/security/stream.h"
#include "server/security/throttle.h"
#include "server/security/users.h"

#include <pthread.h>

/* Paths, or NULL. The key comes with the certificate, and the authority needs both. */
struct security_files {
    const char *users, *certificate, *key, *authority;
};

/* Of some files, when they were last read and when they were last looked at. */
struct file_stamps {
    uint64_t read, seen;
};

struct security {
    struct security_files files;
    struct file_stamps users_stamps, tls_stamps;
    uint8_t secret[SCRAM_KEY_BYTES];

    pthread_mutex_t mutex; /* of the rest */
    struct users *_Atomic users;
    struct ssl_ctx_st *tls;
    struct complaints complaints;
    struct throttle throttle;
};

/* Call security_close() even if it fails. */
int security_open(struct security *security, const struct security_files *files, struct error *err);
void security_close(struct security *security);
/* Reads the files that have changed and then stayed as they are for one call, or all. What cannot be read is
 * logged, and stays as it was. */
void security_reload(struct security *security, bool all);

/* A new reference. The node must have a users file. */
struct users *security_users(struct security *security);

static inline bool security_is_current(const struct security *security, const struct users *users)
{
    return atomic_load_explicit(&security->users, memory_order_relaxed) == users;
}

/* The user's verifier, or an invented one. */
struct verifier security_verifier(const struct security *security, const struct users *users,
                                  const char *name);
/* Comes just before a password is checked. Fails with 28000 if too many have been wrong. */
int security_check_throttle(struct security *security, const char *name, const char *remote,
                            struct error *err);
/* Logs and counts a failed log-in, and describes it as 28P01. Returns -1. */
int security_refuse(struct security *security, const char *name, const char *remote, struct error *err);

enum tls_role { TLS_SERVE_CLIENT, TLS_SERVE_PEER, TLS_CALL_PEER };

/* Puts TLS on the stream. The node must have a certificate. False without memory. */
bool security_encrypt(struct security *security, struct stream *stream, enum tls_role role);
