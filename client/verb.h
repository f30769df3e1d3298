/* client/verb.h: the verbs of the `ectype` command. Each gets the arguments from its own name on. */
#pragma once

#include "base/error.h"

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_SOME_FAILED = 3 };

/* Prints the error and its hint to standard error, and returns `status`. */
int verb_fail(const char *verb, const struct error *err, enum exit_status status);

int serve_main(int argc, char **argv);
int clone_main(int argc, char **argv);
int verify_main(int argc, char **argv);
int slots_main(int argc, char **argv);
/* replicate and housekeep. */
int replicate_main(int argc, char **argv);
int user_main(int argc, char **argv);
int replay_main(int argc, char **argv);
/* status, tables, checkpoint and drain. */
int admin_main(int argc, char **argv);
