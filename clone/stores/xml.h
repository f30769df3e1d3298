/* clone/stores/xml.h: reads the XML that AWS's services answer in. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Calls `visit` as each element ends, with the text that it has after its last child. Both strings are
 * borrowed for the call. Fails for a malformed document, or if `visit` does. */
int xml_walk(struct slice document,
             int (*visit)(void *context, const char *name, const char *text, struct error *err),
             void *context, struct error *err);

/* Gives the text of the first element of that name. False, with "", if there is none or it does not fit. */
bool xml_find(struct slice document, const char *name, char *text, size_t size);
