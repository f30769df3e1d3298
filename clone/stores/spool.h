/* clone/stores/spool.h: scratch files. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* A file in TMPDIR, or else /var/tmp, that has no name and so goes with the process. */
FILE *spool_open(struct error *err);
/* Describes errno, and returns -1. */
int spool_error(struct error *err);
