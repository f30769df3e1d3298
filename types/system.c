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

static int refuse_regtype(const struct input *input)
{
    return error_set(input->err, "0A000", NULL, "this value of type regtype is not supported");
}

static int regtype_from_text(const struct input *input, struct value *out)
{
    const struct type *type = type_by_spelling(input->bytes);
    if (!type)
        return refuse_regtype(input);
    *out = value_integer(type->oid);
    return 0;
}

static int regtype_from_binary(const struct input *input, struct value *out)
{
    unsigned_from_binary(input, out);
    return type_by_oid((uint32_t)out->integer) ? 0 : refuse_regtype(input);
}

static void regtype_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    buffer_append_string(out, type_by_oid((uint32_t)value->integer)->sql_name);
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

static int refuse_node_tree(const struct input *input, struct value *out)
{
    (void)out;
    return error_set(input->err, "0A000", NULL, "cannot accept a value of type pg_node_tree");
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
static const struct type_methods regtype_methods = {regtype_from_text, regtype_to_text, regtype_from_binary,
                                                    integer_to_binary32, HELD_AS_INTEGER};
static const struct type_methods char_methods = {char_from_text, char_to_text, char_from_binary,
                                                 char_to_binary, HELD_AS_INTEGER};
static const struct type_methods node_tree_methods = {
    refuse_node_tree, bytes_to_text, refuse_node_tree, bytes_to_binary, bytes_store, bytes_load, &text_keys};
static const struct type_methods void_methods = {void_from_anything, bytes_to_text, void_from_anything,
                                                 bytes_to_binary,    bytes_store,   bytes_load,
                                                 &text_keys};

const struct type type_void = {2278, "void", "void", 4, KEY_TEXT, false, &void_methods, .incomparable = true};
const struct type type_oid = {26, "oid", "oid", 4, KEY_OID, true, &oid_methods};
const struct type type_xid = {28, "xid", "xid", 4, KEY_OID, true, &xid_methods};
const struct type type_regtype = {2206, "regtype", "regtype", 4, KEY_OID, true, &regtype_methods};
const struct type type_char = {18, "char", "\"char\"", 1, KEY_CHAR, true, &char_methods};
const struct type type_pg_node_tree = {194,      "pg_node_tree", "pg_node_tree",    -1,
                                       KEY_TEXT, true,           &node_tree_methods};
