/* The types of PostgreSQL's catalogs, apart from its vectors. */
#include "types/system.h"

#include "types/ascii.h"
#include "types/methods.h"

static void unsigned_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    value_to_text(&type_int8, value, format, out);
}

static int unsigned_from_binary(const struct input *input, struct value *out)
{
    *out = value_integer(load_be32(input->bytes.data));
    return 0;
}

/* A negative number stands for the OID with the same 32 bits. */
static int oid_from_text(const struct input *input, struct value *out)
{
    int status =
        value_from_text(&type_int8, NO_TYPMOD, input->bytes, input->format, input->arena, out, input->err);
    if (status != 0 && error_is(input->err, "22P02"))
        return input_invalid(input);
    if (status != 0 || out->integer < INT32_MIN || out->integer > UINT32_MAX)
        return error_set(input->err, "22003", NULL, "value \"%.*s\" is out of range for type oid",
                         QUOTED(input->bytes));
    *out = value_integer((uint32_t)out->integer);
    return 0;
}

/* PostgreSQL 15 makes something of any text, and takes a leading zero for octal. */
static int xid_from_text(const struct input *input, struct value *out)
{
    struct slice text = ascii_trim(input->bytes);
    if (oid_from_text(input, out) != 0 || (text.size > 1 && (text.data[0] <= '0' || text.data[0] > '9')))
        return error_set(input->err, "0A000", NULL, "an xid written as \"%.*s\" is not supported",
                         QUOTED(input->bytes));
    return 0;
}

static int refuse_value(const struct input *input, struct value *out)
{
    (void)out;
    return error_set(input->err, "0A000", NULL, "cannot accept a value of type %s", input->type->name);
}

static int object_from_text(const struct input *input, struct value *out)
{
    const struct object_names *names = input->format->names;
    struct slice text = input->bytes;
    size_t digits = 0;
    while (digits < text.size && ascii_is_digit(text.data[digits]))
        digits++;
    uint32_t oid = 0;
    if (digits > 0 && digits == text.size && input->type != &type_regproc)
        return oid_from_text(input, out);
    if (slice_equal(text, slice_of_string("-"))) {
        oid = 0;
    } else if (names) {
        if (names->find(names->self, input->type, text, &oid, input->err) != 0)
            return -1;
    } else {
        const struct type *type = input->type == &type_regtype ? type_by_spelling(text) : NULL;
        if (!type)
            return error_set(input->err, "0A000", NULL, "a name of type %s is not supported here",
                             input->type->name);
        oid = type->oid;
    }
    *out = value_integer(oid);
    return 0;
}

static void object_to_text(const struct type *type, const struct value *value, const struct format *format,
                           struct buffer *out)
{
    const struct object_names *names = format->names;
    uint32_t oid = (uint32_t)value->integer;
    if (oid == 0)
        buffer_append_byte(out, '-');
    else if (!names && type == &type_regtype && type_by_oid(oid))
        buffer_append_string(out, type_by_oid(oid)->sql_name);
    else if (!names || !names->print(names->self, type, oid, out))
        unsigned_to_text(value, format, out);
}

static bool is_octal(uint8_t c)
{
    return c >= '0' && c <= '7';
}

static int char_from_text(const struct input *input, struct value *out)
{
    const uint8_t *text = input->bytes.data;
    if (input->bytes.size == 4 && text[0] == '\\' && is_octal(text[1]) && is_octal(text[2]) &&
        is_octal(text[3]))
        *out = value_integer(((text[1] & 3) << 6) | ((text[2] & 7) << 3) | (text[3] & 7));
    else
        *out = value_integer(input->bytes.size ? text[0] : 0);
    return 0;
}

static void char_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    if (value->integer >= 0x80)
        buffer_printf(out, "\\%03o", (unsigned)value->integer);
    else if (value->integer)
        buffer_append_byte(out, (uint8_t)value->integer);
}

static int char_from_binary(const struct input *input, struct value *out)
{
    *out = value_integer(input->bytes.data[0]);
    return 0;
}

static void char_to_binary(const struct value *value, struct buffer *out)
{
    buffer_append_byte(out, (uint8_t)value->integer);
}

static int void_from_anything(const struct input *input, struct value *out)
{
    (void)input;
    *out = value_bytes("", 0);
    return 0;
}

#define HELD_AS_INTEGER integer_store, integer_load, &integer_keys

static const struct type_methods oid_methods = {oid_from_text, unsigned_to_text, unsigned_from_binary,
                                                integer_to_binary32, HELD_AS_INTEGER};
static const struct type_methods xid_methods = {xid_from_text, unsigned_to_text, unsigned_from_binary,
                                                integer_to_binary32, HELD_AS_INTEGER};
static const struct type_methods char_methods = {char_from_text, char_to_text, char_from_binary,
                                                 char_to_binary, HELD_AS_INTEGER};
static const struct type_methods opaque_methods = {refuse_value, bytes_to_text, refuse_value, bytes_to_binary,
                                                   bytes_store,  bytes_load,    &text_keys};
static const struct type_methods void_methods = {void_from_anything, bytes_to_text, void_from_anything,
                                                 bytes_to_binary,    bytes_store,   bytes_load,
                                                 &text_keys};

const struct type type_void = {2278, "void", "void", 4, KEY_TEXT, false, &void_methods, .incomparable = true};
const struct type type_oid = {26, "oid", "oid", 4, KEY_OID, true, &oid_methods};
const struct type type_xid = {28, "xid", "xid", 4, KEY_OID, true, &xid_methods};
const struct type type_char = {18, "char", "\"char\"", 1, KEY_CHAR, true, &char_methods};
const struct type type_pg_node_tree = {194,      "pg_node_tree", "pg_node_tree", -1,
                                       KEY_TEXT, true,           &opaque_methods};
const struct type type_aclitem = {1033, "aclitem", "aclitem", 12, KEY_TEXT, true, &opaque_methods};

/* A method that prints is not told its type, so each of these has its own. */
#define OBJECT_TYPE(oid, name, from_binary)                                                                  \
    static void name##_to_text(const struct value *value, const struct format *format, struct buffer *out)   \
    {                                                                                                        \
        object_to_text(&type_##name, value, format, out);                                                    \
    }                                                                                                        \
    static const struct type_methods name##_methods = {object_from_text, name##_to_text, from_binary,        \
                                                       integer_to_binary32, HELD_AS_INTEGER};                \
    const struct type type_##name = {oid, #name, #name, 4, KEY_OID, true, &name##_methods}

OBJECT_TYPE(2205, regclass, unsigned_from_binary);
OBJECT_TYPE(4089, regnamespace, unsigned_from_binary);
OBJECT_TYPE(24, regproc, refuse_value); /* Few functions' names are known, so no OID is taken unchecked. */
OBJECT_TYPE(4096, regrole, unsigned_from_binary);
OBJECT_TYPE(2206, regtype, unsigned_from_binary);

bool type_names_objects(const struct type *type)
{
    return (type->element ? type->element : type)->methods->from_text == object_from_text;
}
