/* The mappings are the C library's, because those are what PostgreSQL uses. */
#include "sql/functions/letter_case.h"

#include <pthread.h>
#include <utf8proc.h>
#include <wctype.h>

#include "sql/functions/implementation.h"
#include "types/ascii.h"
#include "types/collation.h"

static pthread_once_t unicode_once = PTHREAD_ONCE_INIT;
static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool is_ascii(struct slice text)
{
    uint8_t all = 0;
    for (size_t i = 0; i < text.size; i++)
        all |= text.data[i];
    return all < 0x80;
}

locale_t unicode_locale(void)
{
    pthread_once(&unicode_once, load_unicode);
    return unicode;
}

bool letter_case_is_ascii(const struct call *call)
{
    return call->routine->collation && call->routine->collation->ascii_only;
}

static void convert_ascii(struct slice text, enum letter_case wanted, uint8_t *to)
{
    bool upper = wanted != CASE_LOWER;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        to[i] = upper ? ascii_upper(c) : ascii_lower(c);
        if (wanted == CASE_TITLE)
            upper = !ascii_is_letter(c) && !ascii_is_digit(c);
    }
}

/* Returns the size of the result. */
static size_t convert_unicode(struct slice text, enum letter_case wanted, uint8_t *to)
{
    bool upper = wanted != CASE_LOWER;
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        int32_t code;
        at += (size_t)utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &code);
        wint_t converted = upper ? towupper_l((wint_t)code, unicode) : towlower_l((wint_t)code, unicode);
        size += (size_t)utf8proc_encode_char((int32_t)converted, to + size);
        if (wanted == CASE_TITLE)
            upper = !iswalnum_l(converted, unicode);
    }
    return size;
}

int letter_case_convert(const struct call *call, size_t index, enum letter_case wanted, struct value *out)
{
    struct slice text = arg_slice(call, index);
    bool ascii = letter_case_is_ascii(call) || is_ascii(text);
    /* At worst, a character of two bytes becomes one of three. */
    uint8_t *to = result_allocate(call, ascii ? text.size : text.size + text.size / 2, out);
    if (!to)
        return -1;
    if (ascii) {
        convert_ascii(text, wanted, to);
        return 0;
    }
    if (!unicode_locale())
        return error_set(call->err, "58P01", NULL, "could not load the C.UTF-8 locale");
    out->size = (uint32_t)convert_unicode(text, wanted, to);
    return 0;
}

static int lower(const struct call *call, struct value *out)
{
    return letter_case_convert(call, 0, CASE_LOWER, out);
}

static int upper(const struct call *call, struct value *out)
{
    return letter_case_convert(call, 0, CASE_UPPER, out);
}

static int initcap(const struct call *call, struct value *out)
{
    return letter_case_convert(call, 0, CASE_TITLE, out);
}

const struct implementation case_functions[] = {
    {"lower", "t", lower},
    {"upper", "t", upper},
    {"initcap", "t", initcap},
    {0},
};
