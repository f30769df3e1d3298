#include "sql/functions/template/layout.h"

static const char *conflict(const struct number_layout *layout, enum pattern_id id)
{
    const bool *has = layout->has;
    bool has_marks = has[PLUS] || has[MINUS];
    if (has[EXPONENT])
        return id == EXPONENT ? "cannot use \"EEEE\" twice" : "\"EEEE\" must be the last pattern used";
    if (id == EXPONENT &&
        (has_marks || has[BLANK] || has[COMPACT] || has[SIGN] || has[BRACKETS] || has[ROMAN] || has[SHIFT]))
        return "\"EEEE\" is incompatible with other formats";
    if ((id == DIGIT || id == ZERO) && has[BRACKETS])
        return id == DIGIT ? "\"9\" must be ahead of \"PR\"" : "\"0\" must be ahead of \"PR\"";
    if (id == POINT && has[POINT])
        return "multiple decimal points";
    if ((id == POINT && has[SHIFT]) || (id == SHIFT && has[POINT]))
        return "cannot use \"V\" and decimal point together";
    if (id == SIGN && (has[SIGN] || has_marks || has[BRACKETS]))
        return has[SIGN] ? "cannot use \"S\" twice"
                         : "cannot use \"S\" and \"PL\"/\"MI\"/\"SG\"/\"PR\" together";
    if (id >= MINUS && id <= EITHER_SIGN && has[SIGN])
        return id == MINUS  ? "cannot use \"S\" and \"MI\" together"
               : id == PLUS ? "cannot use \"S\" and \"PL\" together"
                            : "cannot use \"S\" and \"SG\" together";
    if (id == BRACKETS && (has[SIGN] || has_marks))
        return "cannot use \"PR\" and \"S\"/\"PL\"/\"MI\"/\"SG\" together";
    return NULL;
}

static void add(struct number_layout *layout, enum pattern_id id)
{
    bool *has = layout->has;
    if (id == ZERO && !has[ZERO] && !has[POINT])
        layout->first_zero = layout->whole;
    if (id == DIGIT && has[SHIFT])
        layout->shift++;
    else if (id == DIGIT || id == ZERO)
        ++*(has[POINT] ? &layout->decimals : &layout->whole);
    if (id == ZERO)
        layout->zeros_end = layout->whole + layout->decimals;
    if (id == SIGN) {
        layout->sign_leads = !has[POINT];
        layout->digits_before_sign = layout->whole;
    }
    if (id == EITHER_SIGN)
        has[MINUS] = has[PLUS] = true;
    has[id] |= id == ZERO ? !has[POINT] : id != BLANK || layout->whole + layout->decimals == 0;
}

int number_layout_of(const struct call *call, struct number_layout *layout)
{
    enum { MAX_TEMPLATE_BYTES = 1000 };
    *layout = (struct number_layout){0};
    if (call->args[1].size > MAX_TEMPLATE_BYTES)
        return error_set(call->err, "54000", NULL, "a number's template is longer than %d bytes",
                         MAX_TEMPLATE_BYTES);
    if (template_of_numbers(call, &layout->template) != 0)
        return -1;
    for (size_t i = 0; i < layout->template.count; i++) {
        enum pattern_id id = layout->template.list[i].id;
        const char *problem = id == LITERAL ? NULL : conflict(layout, id);
        if (problem)
            return error_set(call->err, "42601", NULL, "%s", problem);
        add(layout, id);
    }
    return 0;
}
