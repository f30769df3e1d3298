#include "types/enum.h"

#include "check.h"
#include "types/array.h"

static struct error err;

/* Each letter is a label. NULL if it is refused. */
static const struct type *enum_of_letters(const char *name, const char *letters)
{
    struct slice labels[8];
    for (size_t i = 0; letters[i]; i++)
        labels[i] = slice_of(letters + i, 1);
    const struct type *type;
    return type_enum(name, labels, strlen(letters), &type, &err) == 0 ? type : NULL;
}

static void test_identity(void)
{
    const struct type *type = enum_of_letters("size", "sml");
    CHECK(type && type == enum_of_letters("size", "sml"), "one definition is one type");
    CHECK(type != enum_of_letters("size", "lms") && type != enum_of_letters("fit", "sml"),
          "the order and the name count");
    CHECK(type_by_oid(type->oid) == type && type_by_oid(type_array_of(type)->oid)->element == type,
          "it and its array are found by their OIDs");
    CHECK(enum_extends(enum_of_letters("size", "smlx"), type), "labels added at the end extend it");
    CHECK(!enum_extends(enum_of_letters("size", "xsml"), type), "labels added elsewhere do not");
    CHECK(!enum_of_letters("size", "sms") && error_is(&err, "23505"), "a repeated label is refused");
    CHECK(!enum_of_letters("size", "\xff") && error_is(&err, "22021"), "a label must be text");
}

static void test_restoring(void)
{
    static const char stored[] = "stored\0\0\2b\0a";
    const uint32_t oid = 836581700; /* Stored definitions hold it, so it must never change. */
    for (size_t size = 0; size < sizeof stored; size++) {
        struct reader cut = reader_of(slice_of(stored, size));
        CHECK(!type_restore(oid, &cut), "a definition that is cut short is refused");
    }
    struct reader wrong = reader_of(slice_of(stored, sizeof stored)), right = wrong;
    CHECK(!type_restore(oid + 2, &wrong), "so is one under another OID");
    const struct type *array = type_restore(oid + 1, &right);
    CHECK(array && reader_finished(&right) && array->element == enum_of_letters("stored", "ba"),
          "a type that this process has not seen is restored");
    struct buffer written = {0};
    type_append_definition(array, &written);
    CHECK(slice_equal(buffer_slice(&written), slice_of(stored, sizeof stored)), "and is written as it was");
    buffer_free(&written);
}

int main(void)
{
    test_identity();
    test_restoring();
    return 0;
}
