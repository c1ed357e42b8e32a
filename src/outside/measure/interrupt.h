// Ctrl-C and its like, as a count that long work looks at.
#pragma once

namespace opscope {

// From now on SIGINT, SIGTERM and SIGHUP are counted instead of ending the process.
void catch_interrupts();

int interrupt_count();
int last_interrupt_signal();  // 0 when there has been none

}  // namespace opscope
