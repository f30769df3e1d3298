/* usage: cluster_simulation_test [COUNT]    runs that many seeds from ECTYPE_SEED on; just one shows its logs
 *        cluster_simulation_test traffic    prints the messages of an epoch, for clusters of several sizes */
#include "base/log.h"
#include "check.h"
#include "cluster/cluster.h"
#include "simulator.h"

#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_SEEDS = 200, SEEDS_TO_CATCH = 400 };

static void test_seeds(uint64_t first, uint64_t count)
{
    struct tally sum = {0};
    size_t most_nodes = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct scenario scenario = scenario_of(seed);
        most_nodes = scenario.node_count > most_nodes ? scenario.node_count : most_nodes;
        simulate(scenario, &sum);
    }
    printf("%" PRIu64 " seeds, up to %zu nodes: %" PRIu64 " faults, %" PRIu64 " views, %" PRIu64
           " restarts, %" PRIu64 " epochs, %" PRIu64 " reads, %" PRIu64 " refusals, %" PRIu64 " GET, %" PRIu64
           " INV\n",
           count, most_nodes, sum.faults, sum.views, sum.restarts, sum.epochs, sum.reads, sum.refusals,
           sum.messages[PEER__KIND__GET], sum.messages[PEER__KIND__INV]);
    CHECK(count < 50 ||
              (sum.restarts > 0 && sum.messages[PEER__KIND__INV] > 0 && sum.reads > 10 * sum.refusals),
          "the seeds reach restarts and invalidations, and most reads are answered");
}

static void test_a_seed_repeats(void)
{
    struct tally first = {0}, second = {0};
    simulate(scenario_of(1), &first);
    simulate(scenario_of(1), &second);
    CHECK(memcmp(&first, &second, sizeof first) == 0, "a seed gives the same run each time");
}

static void test_rule_is_needed(enum cluster_rule rule, const char *name)
{
    fprintf(stderr, "without the rule of %s: ", name);
    pid_t child = fork();
    if (child == 0) {
        for (uint64_t seed = 1; seed <= SEEDS_TO_CATCH; seed++) {
            struct scenario scenario = scenario_of(seed);
            scenario.broken_rules = rule;
            simulate(scenario, &(struct tally){0});
        }
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == PROMISE_BROKEN,
          "the simulator notices");
}

static struct tally count_traffic(size_t node_count, size_t changes)
{
    struct tally tally = {0};
    simulate((struct scenario){1, node_count, 2, .is_calm = true, .changes = changes}, &tally);
    return tally;
}

static void print_traffic(void)
{
    static const size_t sizes[] = {3, 10, 100}, changes[] = {1, 10, 100};
    printf("nodes changes | for each epoch: all, at the sequencer, CHANGES, MARK, END | beats a second\n");
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(changes); i++) {
        size_t node_count = sizes[i / COUNT_OF(changes)], change_count = changes[i % COUNT_OF(changes)];
        struct tally tally = count_traffic(node_count, change_count);
        uint64_t beats = tally.messages[PEER__KIND__BEAT] + tally.messages[PEER__KIND__BEAT_ACK], all = 0;
        for (size_t kind = 0; kind < COUNT_OF(tally.messages); kind++)
            all += tally.messages[kind];
        printf("%5zu %7zu | %6" PRIu64 " %6" PRIu64 " %6" PRIu64 " %6" PRIu64 " %6" PRIu64 " | %6" PRIu64
               "\n",
               node_count, change_count, (all - beats) / tally.epochs,
               (tally.sequencer_messages - beats) / tally.epochs,
               tally.messages[PEER__KIND__CHANGES] / tally.epochs,
               tally.messages[PEER__KIND__MARK] / tally.epochs,
               tally.messages[PEER__KIND__END] / tally.epochs, beats * 1000000 / tally.duration_us);
    }
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : DEFAULT_SEEDS;
    if (count != 1)
        log_set_level((enum log_level)(LOG_ERROR + 1));
    if (count == 0) {
        print_traffic();
        return 0;
    }
    test_seeds(check_seed(), count);
    if (argc > 1)
        return 0;
    test_a_seed_repeats();
    test_rule_is_needed(RULE_SLOTS, "slots");
    test_rule_is_needed(RULE_EMPTY_CACHES, "emptied caches");
    test_rule_is_needed(RULE_END_MARKS, "end marks");
    test_rule_is_needed(RULE_LOWEST_APPLIED, "the lowest applied epoch");
    return 0;
}
