/* The progress bar, which its own thread draws once a transfer takes a while. */
#pragma once

#include <stdint.h>

void progress_start(unsigned columns);
void progress_stop(void);
/* These have the form that base/report.h asks for. */
void progress_transfer(const char *verb, uint64_t total);
void progress_add(uint64_t bytes);
/* Between these two the bar is off the screen, and no other thread prints. */
void progress_hide(void);
void progress_show(void);
