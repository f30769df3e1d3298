#include "sql/command/command.h"
#include "sql/command/log_writer.h"

int command_checkpoint(const struct log_writer *log, struct error *err)
{
    return log->checkpoint(log->self, err);
}
