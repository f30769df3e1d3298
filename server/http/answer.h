/* server/http/answer.h: the answer to an HTTP request, apart from any socket. Zeroed, it is empty. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <http_parser.h>

struct answer {
    int status;
    const char *type;  /* NULL for JSON */
    const char *allow; /* for a wrong method */
    struct buffer body;
};

void answer_with_text(struct answer *answer, int status, const char *text);
/* A JSON object, with the status that suits the SQLSTATE. */
void answer_with_error(struct answer *answer, const struct error *err);
void answer_write(const struct answer *answer, bool with_body, struct buffer *out);
