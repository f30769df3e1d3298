/* client/feed.h: `ectype feed`, which appends events to a topic of the embedded log. */
#pragma once

/* `argv[0]` is the verb. Returns the exit status. */
int feed_main(int argc, char **argv);
