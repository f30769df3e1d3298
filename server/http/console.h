/* server/http/console.h: the files of console/, which are built into the program. */
#pragma once

#include "server/http/call.h"

/* By the call's first name. With none, it is the page. */
bool console_has_file(const struct http_call *call);
http_handler console_file;
