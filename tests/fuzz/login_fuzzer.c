/* What is read before anyone has logged in: SCRAM's messages, HTTP requests, and the users file. */
#include "fuzzer.h"

#include "server/http/guard.h"

static void try_scram(struct slice text, bool binds)
{
    const uint8_t *end = memchr(text.data, '\n', text.size);
    struct scram scram = {.binding = slice_of("hash", binds ? 4 : 0)};
    verifier_invent((uint8_t[SCRAM_KEY_BYTES]){0}, "user", &scram.verifier);
    struct buffer out = {0}, last = {0};
    struct error err;
    if (end && scram_begin(&scram, binds ? "SCRAM-SHA-256-PLUS" : "SCRAM-SHA-256",
                           slice_of(text.data, (size_t)(end - text.data)), &out, &err) == 0) {
        /* The nonce cannot be guessed. */
        buffer_append(&last, scram.expected.data, scram.expected.size);
        buffer_append(&last, end + 1, (size_t)(text.data + text.size - end - 1));
        assert(scram_finish(&scram, buffer_slice(&last), &out, &err) != 0);
    }
    buffer_free(&out);
    buffer_free(&last);
    scram_free(&scram);
}

static void try_request(struct slice text)
{
    struct request request = {0};
    struct slice half = slice_of(text.data, text.size / 2);
    if ((request_take(&request, half) || request_take(&request, slice_after(text, half.size))) &&
        !request.fault)
        guard_origin(&request, false);
    request_free(&request);
}

static void try_users(struct slice text)
{
    struct error err;
    struct users *users = users_parse(text, "users", &err);
    for (size_t i = 0; users && i < users->count; i++) {
        struct buffer line = {0};
        buffer_append_byte(&line, '\n');
        user_write(&users->list[i], &line);
        struct users *again = users_parse(buffer_slice(&line), "line", &err);
        assert(again && again->count == 1 &&
               again->list->granted.grant_count == users->list[i].granted.grant_count);
        users_release(again);
        buffer_free(&line);
    }
    users_release(users);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    struct slice text = slice_of(data + 1, size - 1);
    if (data[0] == 'U')
        try_users(text);
    else if (data[0] == 'H')
        try_request(text);
    else
        try_scram(text, data[0] == 'P');
    return 0;
}
