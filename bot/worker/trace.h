/* Records the lines of Python that test.run executes, with the scripts in tracer/. A trace is only
 * a hint, so nothing here can fail: the result then has no trace. */
#pragma once

#include "work.h"

/* Changes the script so that it is traced. */
void bb_trace_script(const struct bb_work *work, struct bb_script *script);
/* After the script, however it ended: fills the result's `trace`. */
void bb_trace_collect(struct bb_work *work);
