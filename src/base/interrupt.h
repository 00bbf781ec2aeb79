/*
 * Ctrl-C, SIGTERM and SIGHUP become an ordinary error, so that work unwinds and cleans up by the
 * same paths as after any failure. A second signal, a moment later, ends the process at once.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

void interrupt_install(void);
/* ERR_INTERRUPTED once a signal has come, except while interruptions are held off. */
struct error *interrupt_check(void) MUST_USE;
/* Interrupts as a signal would, for a cause that the program has found itself. */
void interrupt_request(void);
/* The signal that came, or 0. */
int interrupt_signal(void);

/*
 * A clean-up has to run although a signal has come. This holds interruptions off to the end of the
 * enclosing block. The signal is not forgotten: it stops whatever comes after that block.
 */
#define INTERRUPT_HOLD_OFF() SCOPED(interrupt_resume) bool held_off_ = interrupt_hold_off()
/* Called without the macro, this holds interruptions off for as long as the process lives. */
bool interrupt_hold_off(void);
void interrupt_resume(const bool *held_off);

/* Waits until `fd` (if not -1) has poll() `events`, the time-out (if not -1) or a signal. */
struct error *interrupt_wait(int fd, short events, int timeout) MUST_USE;
/* Passes each signal on to this child, however many come; 0 ends that. */
void interrupt_forward_to(pid_t child);
