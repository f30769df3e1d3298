#include "base/bytes.h"
#include "client/feed.h"
#include "client/nearest.h"
#include "client/verb.h"

#include <stdio.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} verbs[] = {
    {"serve", "run a node", serve_main},
    {"feed", "append events to a topic of the embedded log", feed_main},
    {"status", "list a cluster's nodes", admin_main},
    {"tables", "list the tables", admin_main},
    {"checkpoint", "take a checkpoint", admin_main},
    {"drain", "move a node's shards to the others, and end it", admin_main},
    {"clone", "copy tables from one database to another, once or continuously", clone_main},
    {"replicate", "copy snapshots of tables between databases, nodes and stores", replicate_main},
    {"housekeep", "remove the expired data of replicas", replicate_main},
    {"verify", "compare the tables of two databases", verify_main},
    {"slots", "list a source's replication slots, or remove one", slots_main},
    {"user", "edit a users file", user_main},
    {"replay", "compare the answers to a file of queries with the source's", replay_main},
};

static void print_usage(FILE *out)
{
    fputs("ectype is a read-only SQL cache that follows a database's change log.\n\n"
          "usage: ectype VERB [OPTION...]\n"
          "       ectype VERB --help\n"
          "       ectype --version\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        fprintf(out, "  %-10s %s\n", verbs[i].name, verbs[i].summary);
}

int main(int argc, char **argv)
{
    const char *verb = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strcmp(verb, verbs[i].name) == 0)
            return verbs[i].run(argc - 1, argv + 1);

    if (strcmp(verb, "--version") == 0) {
        puts("ectype " ECTYPE_VERSION);
        return EXIT_DONE;
    }
    if (strcmp(verb, "--help") == 0 || strcmp(verb, "-h") == 0 || strcmp(verb, "help") == 0) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    struct nearest nearest = {slice_of_string(verb)};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        nearest_offer(&nearest, verbs[i].name);
    if (*verb)
        fprintf(stderr, "ectype: unknown verb \"%s\"\n\n", verb);
    if (nearest.name)
        fprintf(stderr, "Did you mean %s?\n\n", nearest.name);
    print_usage(stderr);
    return EXIT_USAGE;
}
