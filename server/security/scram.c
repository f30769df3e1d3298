#include "server/security/scram.h"

#include "ingest/format/encodings.h"
#include "types/type.h"

#include <idn-free.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stringprep.h>

enum { ITERATIONS = 4096, SALT_BYTES = 16, NONCE_BYTES = 18 };

static const char prefix[] = "SCRAM-SHA-256$";

static bool sign(const uint8_t key[SCRAM_KEY_BYTES], struct slice text, uint8_t out[SCRAM_KEY_BYTES])
{
    return HMAC(EVP_sha256(), key, SCRAM_KEY_BYTES, text.data, text.size, out, NULL) != NULL;
}

/* As in PostgreSQL, a password that SASLprep refuses counts as it is. */
static bool derive_keys(const char *password, struct verifier *verifier)
{
    char *prepared = NULL;
    struct error ignored;
    if (text_check(slice_of_string(password), &ignored) == 0 &&
        stringprep_profile(password, &prepared, "SASLprep", STRINGPREP_NO_UNASSIGNED) == STRINGPREP_OK &&
        *prepared)
        password = prepared;
    uint8_t salted[SCRAM_KEY_BYTES], client_key[SCRAM_KEY_BYTES];
    bool done = PKCS5_PBKDF2_HMAC(password, (int)strlen(password), verifier->salt, (int)verifier->salt_size,
                                  verifier->iterations, EVP_sha256(), sizeof salted, salted) &&
                sign(salted, slice_of_string("Client Key"), client_key) &&
                SHA256(client_key, sizeof client_key, verifier->stored_key) &&
                sign(salted, slice_of_string("Server Key"), verifier->server_key);
    idn_free(prepared);
    return done;
}

int verifier_make(const char *password, struct verifier *verifier, struct error *err)
{
    *verifier = (struct verifier){ITERATIONS, SALT_BYTES};
    if (RAND_bytes(verifier->salt, SALT_BYTES) != 1 || !derive_keys(password, verifier))
        return error_set(err, "58000", NULL, "could not hash the password");
    return 0;
}

void verifier_invent(const uint8_t secret[SCRAM_KEY_BYTES], const char *user, struct verifier *verifier)
{
    *verifier = (struct verifier){ITERATIONS, SALT_BYTES};
    sign(secret, slice_of_string(user), verifier->salt);
}

bool verifier_accepts(const struct verifier *verifier, const char *password)
{
    struct verifier tried = *verifier;
    return derive_keys(password, &tried) &&
           CRYPTO_memcmp(tried.stored_key, verifier->stored_key, SCRAM_KEY_BYTES) == 0;
}

int scram_decode_base64(struct slice text, uint8_t *bytes, size_t room)
{
    struct arena arena = {0};
    struct slice decoded;
    struct error ignored;
    bool fits =
        bytes_from_base64(text, BASE64_STANDARD, &arena, &decoded, &ignored) == 0 && decoded.size <= room;
    if (fits && decoded.size > 0)
        memcpy(bytes, decoded.data, decoded.size);
    arena_free(&arena);
    return fits ? (int)decoded.size : -1;
}

/* Up to the separator, which is passed, or else all. */
static struct slice take_until(struct slice *text, char separator)
{
    const uint8_t *end = text->size ? memchr(text->data, separator, text->size) : NULL;
    struct slice part = slice_of(text->data, end ? (size_t)(end - text->data) : text->size);
    size_t taken = part.size + (end != NULL);
    *text = slice_after(*text, taken);
    return part;
}

static bool read_key(struct slice text, uint8_t key[SCRAM_KEY_BYTES])
{
    return scram_decode_base64(text, key, SCRAM_KEY_BYTES) == SCRAM_KEY_BYTES;
}

bool verifier_read(struct slice text, struct verifier *verifier)
{
    if (!slice_take_prefix(&text, slice_of_string(prefix)))
        return false;
    struct slice digits = take_until(&text, ':');
    verifier->iterations = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9')
            return false;
        if ((verifier->iterations = verifier->iterations * 10 + digits.data[i] - '0') > SCRAM_MAX_ITERATIONS)
            return false;
    }
    int salt_size = scram_decode_base64(take_until(&text, '$'), verifier->salt, sizeof verifier->salt);
    verifier->salt_size = (size_t)salt_size;
    return verifier->iterations > 0 && salt_size > 0 &&
           read_key(take_until(&text, ':'), verifier->stored_key) && read_key(text, verifier->server_key);
}

void verifier_write(const struct verifier *verifier, struct buffer *out)
{
    buffer_printf(out, "%s%d:", prefix, verifier->iterations);
    base64_append(slice_of(verifier->salt, verifier->salt_size), out);
    buffer_append_byte(out, '$');
    base64_append(slice_of(verifier->stored_key, SCRAM_KEY_BYTES), out);
    buffer_append_byte(out, ':');
    base64_append(slice_of(verifier->server_key, SCRAM_KEY_BYTES), out);
}

static int malformed(const char *problem, struct error *err)
{
    return error_set(err, "08P01", NULL, "malformed SCRAM message: %s", problem);
}

/* The flag "y" means that the client could bind the channel and saw no offer. If there was one, it was
 * removed on the way. */
static int read_header(struct scram *scram, const char *mechanism, struct slice *message, struct error *err)
{
    bool binds = scram->binding.size > 0 && strcmp(mechanism, "SCRAM-SHA-256-PLUS") == 0;
    if (!binds && strcmp(mechanism, "SCRAM-SHA-256") != 0)
        return error_set(err, "08P01", NULL, "client selected an invalid SASL authentication mechanism");
    const uint8_t *start = message->data;
    if (!slice_take_prefix(message, slice_of_string(binds ? "p=tls-server-end-point,," : "n,,")) &&
        (scram->binding.size > 0 || !slice_take_prefix(message, slice_of_string("y,,"))))
        return malformed("its channel binding does not fit the mechanism, or it names an identity", err);

    uint8_t space[128];
    struct buffer bound = buffer_over(space, sizeof space);
    buffer_append(&bound, start, (size_t)(message->data - start));
    buffer_append(&bound, scram->binding.data, binds ? scram->binding.size : 0);
    buffer_append_string(&scram->expected, "c=");
    base64_append(buffer_slice(&bound), &scram->expected);
    buffer_free(&bound);
    return 0;
}

int scram_begin(struct scram *scram, const char *mechanism, struct slice message, struct buffer *out,
                struct error *err)
{
    if (read_header(scram, mechanism, &message, err) != 0)
        return -1;
    struct buffer *transcript = &scram->transcript;
    buffer_append(transcript, message.data, message.size);
    buffer_append_byte(transcript, ',');
    /* The user is the one of the start-up packet, so this name does not count. */
    struct slice user = take_until(&message, ','), nonce = take_until(&message, ',');
    if (!slice_take_prefix(&user, slice_of_string("n=")) ||
        !slice_take_prefix(&nonce, slice_of_string("r=")) || nonce.size == 0)
        return malformed("expected a user and a nonce", err);
    for (size_t i = 0; i < nonce.size; i++)
        if (nonce.data[i] <= ' ' || nonce.data[i] > '~')
            return malformed("the nonce is not printable", err);
    uint8_t random[NONCE_BYTES];
    if (RAND_bytes(random, sizeof random) != 1)
        return error_set(err, "58000", NULL, "could not generate a nonce");

    size_t start = transcript->size;
    buffer_printf(transcript, "r=%.*s", (int)nonce.size, (const char *)nonce.data);
    base64_append(slice_of(random, sizeof random), transcript);
    size_t nonce_size = transcript->size - start;
    buffer_append_string(transcript, ",s=");
    base64_append(slice_of(scram->verifier.salt, scram->verifier.salt_size), transcript);
    buffer_printf(transcript, ",i=%d", scram->verifier.iterations);
    if (transcript->failed)
        return error_no_memory(err);
    buffer_append(out, transcript->data + start, transcript->size - start);
    buffer_append_byte(&scram->expected, ',');
    buffer_append(&scram->expected, transcript->data + start, nonce_size);
    buffer_append_byte(&scram->expected, ',');
    return scram->expected.failed ? error_no_memory(err) : 0;
}

int scram_finish(struct scram *scram, struct slice message, struct buffer *out, struct error *err)
{
    struct slice rest = message;
    if (!slice_take_prefix(&rest, buffer_slice(&scram->expected)))
        return malformed("the channel binding or the nonce is wrong", err);
    const uint8_t *comma = memrchr(message.data, ',', message.size);
    size_t signed_size = (size_t)(comma - message.data);
    struct slice proof = slice_of(comma + 1, message.size - signed_size - 1);
    uint8_t key[SCRAM_KEY_BYTES], signature[SCRAM_KEY_BYTES], stored[SCRAM_KEY_BYTES];
    if (!slice_take_prefix(&proof, slice_of_string("p=")) || !read_key(proof, key))
        return malformed("expected a proof", err);
    buffer_append_byte(&scram->transcript, ',');
    buffer_append(&scram->transcript, message.data, signed_size);

    struct slice transcript = buffer_slice(&scram->transcript);
    if (scram->transcript.failed || !sign(scram->verifier.stored_key, transcript, signature))
        return error_no_memory(err);
    for (size_t i = 0; i < sizeof key; i++)
        key[i] ^= signature[i];
    if (!SHA256(key, sizeof key, stored) || !sign(scram->verifier.server_key, transcript, signature))
        return error_no_memory(err);
    if (CRYPTO_memcmp(stored, scram->verifier.stored_key, sizeof stored) != 0)
        return error_set(err, "28P01", NULL, "wrong password");
    buffer_append_string(out, "v=");
    base64_append(slice_of(signature, sizeof signature), out);
    return 0;
}

void scram_free(struct scram *scram)
{
    buffer_free(&scram->transcript);
    buffer_free(&scram->expected);
}
