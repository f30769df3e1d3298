/* server/security/scram.h: the server's side of SCRAM-SHA-256 and its -PLUS (RFC 5802, RFC 7677), as
 * PostgreSQL uses them. It does no I/O. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    SCRAM_KEY_BYTES = 32,
    SCRAM_MAX_SALT_BYTES = 48,
    SCRAM_MAX_ITERATIONS = 1000000,
    SCRAM_MAX_PASSWORD_BYTES = 1024
};

/* What is kept in place of a password. */
struct verifier {
    int iterations;
    size_t salt_size;
    uint8_t salt[SCRAM_MAX_SALT_BYTES], stored_key[SCRAM_KEY_BYTES], server_key[SCRAM_KEY_BYTES];
};

int verifier_make(const char *password, struct verifier *verifier, struct error *err);
/* One that no password fits, with a salt that `secret` and `user` fix: an unknown user looks like any other.
 */
void verifier_invent(const uint8_t secret[SCRAM_KEY_BYTES], const char *user, struct verifier *verifier);
bool verifier_accepts(const struct verifier *verifier, const char *password);

/* The text is that of PostgreSQL's pg_authid: SCRAM-SHA-256$iterations:salt$stored key:server key. */
bool verifier_read(struct slice text, struct verifier *verifier);
void verifier_write(const struct verifier *verifier, struct buffer *out);

/* Returns the number of bytes, or -1 if it is not base64 or they do not fit. */
int scram_decode_base64(struct slice text, uint8_t *bytes, size_t room);

/* One exchange. The caller zeroes it and sets the first two. */
struct scram {
    struct verifier verifier;
    struct slice binding; /* of the channel; empty if -PLUS was not offered */

    struct buffer transcript;
    struct buffer expected; /* how the client's final message must begin */
};

/* Each takes a message of the client's and appends the answer. They fail with 08P01 for a malformed message,
 * and the second with 28P01 for a wrong password. */
int scram_begin(struct scram *scram, const char *mechanism, struct slice message, struct buffer *out,
                struct error *err);
int scram_finish(struct scram *scram, struct slice message, struct buffer *out, struct error *err);
void scram_free(struct scram *scram);
