#include "client/verb.h"

#include <stdio.h>

int verb_fail(const char *verb, const struct error *err, enum exit_status status)
{
    fprintf(stderr, "ectype %s: %s%s%s\n", verb, err->context, *err->context ? ": " : "", err->message);
    if (*err->hint)
        fprintf(stderr, "%s\n", err->hint);
    else if (status == EXIT_USAGE)
        fprintf(stderr, "See `ectype %s --help`.\n", verb);
    return status;
}
