#include "types/collation.h"

#include "base/log.h"
#include "types/array.h"
#include "types/ascii.h"
#include "types/key.h"
#include "types/record.h"
#include "types/text.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <wctype.h>

enum { LOCALE_NAME_BYTES = 64, MAX_LOCALES = 1024, INLINE_BYTES = 256 };

const struct collation collation_c = {"C", .ascii_only = true}, collation_c_utf8 = {"C.UTF-8"};

struct loaded_locale {
    struct collation collation;
    char name[LOCALE_NAME_BYTES];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct loaded_locale loaded[MAX_LOCALES];
static size_t loaded_count;

/* en_US, en_US.utf8 and en_US.UTF-8 are one. Returns false unless it can be the name of a locale in UTF-8. */
static bool spell_name(const char *given, char name[LOCALE_NAME_BYTES])
{
    size_t base = strcspn(given, ".@"), modifier = strcspn(given, "@"), encoding = modifier - base;
    for (const char *at = given; *at; at++)
        if (!ascii_is_letter((uint8_t)*at) && !ascii_is_digit((uint8_t)*at) && !strchr("_-.@", *at))
            return false;
    bool is_utf8 = encoding == 0 ||
                   (encoding == strlen(".utf8") && strncasecmp(given + base, ".utf8", encoding) == 0) ||
                   (encoding == strlen(".utf-8") && strncasecmp(given + base, ".utf-8", encoding) == 0);
    return base > 0 && is_utf8 &&
           snprintf(name, LOCALE_NAME_BYTES, "%.*s.UTF-8%s", (int)base, given, given + modifier) <
               LOCALE_NAME_BYTES;
}

static const struct collation *find_or_load(const char *name)
{
    for (size_t i = 0; i < loaded_count; i++)
        if (strcmp(loaded[i].name, name) == 0)
            return &loaded[i].collation;
    locale_t locale =
        loaded_count < MAX_LOCALES ? newlocale(LC_COLLATE_MASK | LC_CTYPE_MASK, name, NULL) : NULL;
    if (!locale)
        return NULL;
    struct loaded_locale *added = &loaded[loaded_count++];
    snprintf(added->name, sizeof added->name, "%s", name);
    added->collation =
        (struct collation){added->name, locale, .has_special_cases = towupper_l('i', locale) != 'I'};
    return &added->collation;
}

const struct collation *collation_find(const char *name, struct error *err)
{
    if (strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 || strcmp(name, "ucs_basic") == 0)
        return &collation_c;
    if (strstr(name, "-x-icu")) {
        error_describe(err, "0A000", "Use a locale of the C library, such as en_US.UTF-8.",
                       "ICU collation \"%s\" is not supported", name);
        return NULL;
    }
    char spelled[LOCALE_NAME_BYTES];
    const struct collation *found = NULL;
    if (spell_name(name, spelled)) {
        pthread_mutex_lock(&mutex);
        found = strcmp(spelled, collation_c_utf8.name) == 0 ? &collation_c_utf8 : find_or_load(spelled);
        pthread_mutex_unlock(&mutex);
    }
    if (!found)
        error_describe(err, "42704",
                       "Install that locale on every node. Debian's package locales-all has them all.",
                       "collation \"%s\" for encoding \"UTF8\" does not exist", name);
    return found;
}

bool type_is_collatable(const struct type *type)
{
    type = type->element ? type->element : type;
    return type == &type_text || type == &type_varchar || type == &type_bpchar || type == &type_name ||
           type == &type_unknown;
}

static const char *terminated(const struct type *type, const struct value *value, struct buffer *space)
{
    struct slice text = type == &type_bpchar ? text_unpadded(value_slice(value)) : value_slice(value);
    buffer_append(space, text.data, text.size);
    return buffer_string(space);
}

static void append_transformed(const struct collation *collation, const struct type *type,
                               const struct value *value, struct buffer *out)
{
    enum { USUAL_BYTES_PER_BYTE = 8 };
    uint8_t space[INLINE_BYTES];
    struct buffer copy = buffer_over(space, sizeof space);
    const char *text = terminated(type, value, &copy);
    for (size_t room = 0, size = USUAL_BYTES_PER_BYTE * (copy.size + 1); size >= room;) {
        room = size + 1;
        char *weights = (char *)buffer_reserve(out, room);
        if (!weights)
            break;
        size = strxfrm_l(weights, text, room, collation->locale);
        out->size += size < room ? size : 0;
    }
    out->failed |= copy.failed;
    buffer_free(&copy);
}

static void append_member(const struct collation *collation, const struct type *type,
                          const struct value *value, struct buffer *out)
{
    bool has_text = type_is_collatable(type) || type_holds_records(type);
    key_append(type, value, (struct key_order){.collation = has_text ? collation : NULL}, out);
}

void collation_append_weights(const struct collation *collation, const struct type *type,
                              const struct value *value, struct buffer *out)
{
    uint8_t space[INLINE_BYTES];
    struct buffer weights = buffer_over(space, sizeof space);
    struct value member;
    struct field field;
    if (type->element) {
        for (struct array_reader reader = array_read(value); array_next(&reader, &member);)
            append_member(collation, type->element, &member, &weights);
    } else if (type == &type_record) {
        for (struct record_reader reader = record_reader_of(value); record_next(&reader, &field, &member);)
            append_member(collation, field.type, &member, &weights);
    } else {
        append_transformed(collation, type, value, &weights);
    }
    struct value bytes = value_bytes(weights.data, weights.size);
    key_append(&type_bytea, &bytes, (struct key_order){0}, out);
    out->failed |= weights.failed;
    buffer_free(&weights);
}

int collation_compare(const struct collation *collation, const struct type *type, const struct value *a,
                      const struct value *b, int *order, struct error *err)
{
    uint8_t spaces[2][INLINE_BYTES];
    struct buffer first = buffer_over(spaces[0], INLINE_BYTES), second = buffer_over(spaces[1], INLINE_BYTES);
    if (type->element || type == &type_record) {
        collation_append_weights(collation, type, a, &first);
        collation_append_weights(collation, type, b, &second);
        *order = slice_compare(buffer_slice(&first), buffer_slice(&second));
    } else {
        *order = strcoll_l(terminated(type, a, &first), terminated(type, b, &second), collation->locale);
    }
    if (*order == 0)
        *order = value_compare(type, a, b);
    bool failed = first.failed || second.failed;
    buffer_free(&first);
    buffer_free(&second);
    return failed ? error_no_memory(err) : 0;
}

void collation_write(const struct collation *collation, struct buffer *out)
{
    buffer_append_string(out, collation ? collation->name : "");
    buffer_append_byte(out, 0);
}

const struct collation *collation_read(struct reader *in)
{
    const char *name = reader_string(in);
    struct error err;
    const struct collation *collation = name[0] ? collation_find(name, &err) : NULL;
    if (name[0] && !collation) {
        log_line(LOG_ERROR, "a definition cannot be read: %s. %s", err.message, err.hint);
        in->failed = true;
    }
    return collation;
}

void collation_write_version(const struct collation *collation, struct buffer *out)
{
    if (collation)
        buffer_append(out, gnu_get_libc_version(), strlen(gnu_get_libc_version()) + 1);
}

void collation_check_version(const struct collation *collation, struct reader *in)
{
    const char *version = collation ? reader_string(in) : NULL;
    if (!version || strcmp(version, gnu_get_libc_version()) == 0)
        return;
    log_line(LOG_ERROR, "an index ordered by %s was built with glibc %s, and cannot be used with glibc %s",
             collation->name, version, gnu_get_libc_version());
    in->failed = true;
}
