#include "check.h"
#include "types/zone.h"
#include "types/zone_file.h"

static struct error err;

static void test_names(void)
{
    /* The names are those that PostgreSQL 15 shows. NULL is a refusal. */
    static const struct {
        const char *given, *shown;
    } cases[] = {
        {"utc", "UTC"},
        {"europe/PARIS", "Europe/Paris"},
        {"gmt+01:00", "GMT+01:00"},
        {"5.5", "<+05:30>-05:30"},
        {"-8", "<-08>+08"},
        {"168"},
        {"nan"},
        {""},
        {"PST"},
        {"Europe"},
        {"zone.tab"},
        {"right/UTC"},
        {"Europe/../UTC"},
        {"/usr/share/zoneinfo/UTC"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct time_zone *zone;
        int status = time_zone_find(cases[i].given, &zone, &err);
        if (cases[i].shown)
            CHECK(status == 0 && strcmp(time_zone_name(zone), cases[i].shown) == 0, cases[i].given);
        else
            CHECK(status != 0 && error_is(&err, "22023"), cases[i].given);
    }
}

static void test_damaged_files(void)
{
    static uint8_t contents[1 << 16];
    FILE *file = fopen("/usr/share/zoneinfo/Europe/Paris", "rb");
    CHECK(file, "tzdata is installed");
    size_t size = fread(contents, 1, sizeof contents, file);
    fclose(file);
    uint64_t seed = check_seed();
    for (size_t i = 0; i < size; i++) {
        struct time_zone *zone;
        CHECK(zone_file_decode(slice_of(contents, i), &zone) == 0 && !zone,
              "a file that is cut short is no zone");
        uint8_t original = contents[i];
        contents[i] = (uint8_t)check_random(&seed);
        CHECK(zone_file_decode(slice_of(contents, size), &zone) == 0, "damage is no failure of ours");
        int64_t instant = (int32_t)check_random(&seed);
        CHECK(abs(zone_offset_at(zone, instant)) < 8 * 86400,
              "and never gives an offset that could overflow");
        free(zone);
        contents[i] = original;
    }
}

static void test_rules_are_limited(void)
{
    const struct time_zone *zone;
    char rule[32];
    int made = 0;
    do
        snprintf(rule, sizeof rule, "<%d>1", made++);
    while (made < 20000 && time_zone_find(rule, &zone, &err) == 0);
    CHECK(made > 9000 && error_is(&err, "54000"), "made-up zones cannot fill the memory");
    CHECK(time_zone_find("Asia/Tokyo", &zone, &err) == 0 && time_zone_find("<0>1", &zone, &err) == 0,
          "named and known zones still work");
}

int main(void)
{
    test_names();
    test_damaged_files();
    test_rules_are_limited();
    return 0;
}
