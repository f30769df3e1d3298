#include "server/security/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

static const char *problem_of(const SSL *tls)
{
    long verdict = SSL_get_verify_result(tls);
    const char *reason = verdict == X509_V_OK ? ERR_reason_error_string(ERR_peek_error())
                                              : X509_verify_cert_error_string(verdict);
    return reason ? reason : "TLS failed";
}

/* Turns a call that moved nothing into what send() or recv() would say. */
static ssize_t explain(struct stream *stream)
{
    int failure = errno, kind = SSL_get_error(stream->tls, 0);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        errno = EAGAIN;
        return -1;
    }
    if (kind == SSL_ERROR_SSL && !stream->problem)
        stream->problem = problem_of(stream->tls);
    SSL_set_quiet_shutdown(stream->tls, true);
    ERR_clear_error();
    errno = stream->problem ? EPROTO : failure && failure != EAGAIN ? failure : ECONNRESET;
    return kind == SSL_ERROR_ZERO_RETURN ? 0 : -1;
}

ssize_t stream_send_tls(struct stream *stream, const void *data, size_t size)
{
    size_t sent;
    ERR_clear_error();
    if (SSL_write_ex(stream->tls, data, size, &sent))
        return (ssize_t)sent;
    if (explain(stream) == 0)
        errno = EPIPE;
    return -1;
}

ssize_t stream_receive_tls(struct stream *stream, void *space, size_t room)
{
    size_t size;
    ERR_clear_error();
    return SSL_read_ex(stream->tls, space, room, &size) ? (ssize_t)size : explain(stream);
}

bool stream_has_more(const struct stream *stream)
{
    return stream->tls && SSL_pending(stream->tls) > 0;
}

bool stream_is_shaking_hands(const struct stream *stream)
{
    return stream->tls && !SSL_is_init_finished(stream->tls);
}

bool stream_needs_room(const struct stream *stream)
{
    return stream_is_shaking_hands(stream) && SSL_want_write(stream->tls);
}

static struct slice bytes_of(const union address *host)
{
    return host->any.sa_family == AF_INET6 ? slice_of(&host->v6.sin6_addr, sizeof host->v6.sin6_addr)
                                           : slice_of(&host->v4.sin_addr, sizeof host->v4.sin_addr);
}

bool stream_expect_host(struct stream *stream, const union address *host)
{
    struct slice bytes = bytes_of(host);
    return X509_VERIFY_PARAM_set1_ip(SSL_get0_param(stream->tls), bytes.data, bytes.size) == 1;
}

bool stream_is_of_host(const struct stream *stream, const union address *host)
{
    X509 *certificate = SSL_get0_peer_certificate(stream->tls);
    struct slice bytes = bytes_of(host);
    return certificate && X509_check_ip(certificate, bytes.data, bytes.size, 0) == 1;
}

size_t stream_binding(const struct stream *stream, uint8_t hash[STREAM_BINDING_BYTES])
{
    X509 *certificate = SSL_get_certificate(stream->tls);
    int kind;
    if (!certificate || !X509_get_signature_info(certificate, &kind, NULL, NULL, NULL))
        return 0;
    const EVP_MD *digest = kind == NID_md5 || kind == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(kind);
    unsigned size;
    return digest && X509_digest(certificate, digest, hash, &size) ? size : 0;
}

void stream_close(struct stream *stream)
{
    if (stream->tls && SSL_is_init_finished(stream->tls)) {
        SSL_shutdown(stream->tls);
        ERR_clear_error();
    }
    SSL_free(stream->tls);
    stream->tls = NULL;
    close(stream->socket);
}
