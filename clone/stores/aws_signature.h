/* clone/stores/aws_signature.h: AWS's Signature Version 4. */
#pragma once

#include "clone/stores/aws_credentials.h"
#include "clone/stores/http.h"

/* As http_send(). The request must be in the form that aws_send() asks for, with at most 12 headers. */
int aws_send_signed(const char *region, const char *service, const struct aws_credentials *credentials,
                    const struct http_request *request, struct http_reply *reply, struct error *err);
