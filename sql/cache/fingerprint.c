#include "sql/cache/fingerprint.h"

#include "sql/parse/lexer.h"

/* False if the digits are not a whole number below 2^64 / 10. */
static bool read_magnitude(struct slice digits, uint64_t *magnitude)
{
    *magnitude = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9' || *magnitude > UINT64_MAX / 10 - 1)
            return false;
        *magnitude = *magnitude * 10 + (uint64_t)(digits.data[i] - '0');
    }
    return true;
}

static const struct type *magnitude_type(struct slice digits, bool negative)
{
    uint64_t magnitude;
    if (!read_magnitude(digits, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return &type_numeric;
    return magnitude > (uint64_t)INT32_MAX + negative ? &type_int8 : &type_int4;
}

const struct type *number_type(struct slice text)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    return magnitude_type(slice_after(text, negative), negative);
}

/* NULL for a token that stays in the key as it is, such as 2147483648, whose type depends on its sign. */
static const struct type *liftable_type(const struct token *token)
{
    if (token->kind == TOKEN_STRING)
        return &type_unknown;
    if (token->kind != TOKEN_INTEGER && token->kind != TOKEN_DECIMAL)
        return NULL;
    const struct type *type = magnitude_type(token->text, false);
    return type == &type_int4 || type == magnitude_type(token->text, true) ? type : NULL;
}

void fingerprint_append_names(const struct query_context *context, struct buffer *out)
{
    const struct environment *environment = context->environment;
    buffer_append_varint(out, catalog_version(snapshot_catalog(context->snapshot)));
    buffer_append_varint(out, environment->search_path_count);
    for (size_t i = 0; i < environment->search_path_count; i++)
        buffer_append(out, environment->search_path[i], strlen(environment->search_path[i]) + 1);
}

static void append_tokens(struct fingerprint *fingerprint, const uint8_t *origin, struct slice statement)
{
    struct buffer *key = &fingerprint->key;
    size_t start = key->size, end = start;
    int minus_location = -1;
    for (struct token token; (token = lexer_next(&statement)).kind != TOKEN_END;) {
        int location = (int)(token.text.data - origin);
        if (token.spaced && key->size > start)
            buffer_append_byte(key, ' ');
        const struct type *type = liftable_type(&token);
        if (type) {
            /* No statement has a zero byte of its own. */
            buffer_append_byte(key, 0);
            buffer_append_varint(key, type->oid);
            struct literal_token found = {
                .text = token.text, .location = location, .minus_location = minus_location};
            buffer_append(&fingerprint->token_bytes, &found, sizeof found);
        } else {
            buffer_append(key, token.text.data, token.text.size);
        }
        minus_location = token_is_symbol(&token, '-') ? location : -1;
        if (!token_is_symbol(&token, ';'))
            end = key->size;
    }
    key->size = end;
}

int fingerprint_take(struct fingerprint *fingerprint, const struct query_context *context,
                     const struct query_source *source, struct slice statement, struct error *err)
{
    struct buffer *key = &fingerprint->key;
    *key = buffer_over(fingerprint->key_space, sizeof fingerprint->key_space);
    fingerprint->token_bytes = buffer_over(fingerprint->token_space, sizeof fingerprint->token_space);

    fingerprint_append_names(context, key);
    buffer_append_byte(key, source->allow_params);
    buffer_append_varint(key, source->param_count);
    for (size_t i = 0; i < source->param_count; i++)
        buffer_append_varint(key, source->param_types[i]->oid);
    append_tokens(fingerprint, source->text.data, statement);

    fingerprint->tokens = (struct literal_token *)fingerprint->token_bytes.data;
    fingerprint->token_count = fingerprint->token_bytes.size / sizeof(struct literal_token);
    return key->failed || fingerprint->token_bytes.failed ? error_no_memory(err) : 0;
}

void fingerprint_free(struct fingerprint *fingerprint)
{
    buffer_free(&fingerprint->key);
    buffer_free(&fingerprint->token_bytes);
}

/* Writes at most token->text.size + 1 bytes. */
static size_t write_value_text(const struct literal_token *token, bool negated, uint8_t *out)
{
    const uint8_t *text = token->text.data;
    size_t size = 0;
    if (text[0] != '\'') {
        if (negated)
            out[size++] = '-';
        memcpy(out + size, text, token->text.size);
        return size + token->text.size;
    }
    for (size_t i = 1; i + 1 < token->text.size; i += text[i] == '\'' ? 2 : 1)
        out[size++] = text[i];
    return size;
}

struct slice token_value_text(const struct literal_token *token, bool negated, struct arena *arena)
{
    uint8_t *text = arena_alloc(arena, token->text.size + 1);
    return slice_of(text, text ? write_value_text(token, negated, text) : 0);
}

/* The parser makes a number of a short integer, and so drops the zeros in front. */
static bool spells(struct slice spelled, bool is_padded, const char *text)
{
    if (slice_equal(spelled, slice_of_string(text)))
        return true;
    size_t skipped = spelled.size > 0 && spelled.data[0] == '-' && text[0] == '-';
    text += skipped;
    while (is_padded && skipped + 1 < spelled.size && spelled.data[skipped] == '0')
        skipped++;
    return slice_equal(slice_after(spelled, skipped), slice_of_string(text));
}

int fingerprint_lift(struct fingerprint *fingerprint, int location, const char *text, bool *negated)
{
    size_t low = 0, high = fingerprint->token_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (fingerprint->tokens[middle].location < location)
            low = middle + 1;
        else
            high = middle;
    }
    if (location < 0 || low == fingerprint->token_count)
        return -1;
    struct literal_token *token = &fingerprint->tokens[low];
    *negated = token->minus_location == location;
    if (!*negated && token->location != location)
        return -1;

    /* The grammar makes some constants of its own, at the places of other tokens. */
    struct arena scratch = {0};
    struct slice spelled = token_value_text(token, *negated, &scratch);
    bool same = spelled.data && spells(spelled, token->text.data[0] == '0', text);
    arena_free(&scratch);
    *(same ? &token->lifted : &token->pinned) = true;
    return same ? (int)low : -1;
}

void fingerprint_pin(struct fingerprint *fingerprint, int token)
{
    if (token >= 0)
        fingerprint->tokens[token].pinned = true;
}
