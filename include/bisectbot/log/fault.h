/* The phrases that mark a fault of the machine or the network. */
#pragma once

enum bb_machine_fault {
    BB_FAULT_NONE,
    BB_FAULT_DISK,
    BB_FAULT_MEMORY,
    BB_FAULT_NETWORK,
    BB_FAULT_MACHINE,
};

/* The fault that the output of a failed git, pip or uv shows. For the output of a build or a test,
 * which may mention a fault and go on, use bb_reading_fault(). */
enum bb_machine_fault bb_log_machine_fault(const char *output);
