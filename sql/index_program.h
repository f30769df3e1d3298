/* sql/index_program.h: evaluates the expressions of indexes for storage's writer. */
#pragma once

#include "storage/index_compiler.h"

extern const struct index_compiler sql_index_compiler;
