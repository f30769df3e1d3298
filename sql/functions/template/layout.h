/* sql/functions/template/layout.h: what a number's template says as a whole. */
#pragma once

#include "sql/functions/template/template.h"

struct number_layout {
    struct template template;
    bool has[IGNORED + 1];      /* SG counts as both MI and PL, and ZERO only before the point */
    int whole, decimals, shift; /* digits: before the point, after it, and after V */
    int first_zero, zeros_end;  /* among the digits, from 0 */
    bool sign_leads;            /* S is before the point */
    int digits_before_sign;
};

/* Reads the call's second argument. */
int number_layout_of(const struct call *call, struct number_layout *layout);
