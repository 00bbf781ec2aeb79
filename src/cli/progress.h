/* The progress bar. A thread of its own draws the bar once a transfer has taken a while. */
#pragma once

#include <stdint.h>

void progress_start(unsigned columns);
void progress_stop(void);
/* These have the form that base/report.h asks for. */
void progress_transfer(const char *verb, uint64_t total);
void progress_add(uint64_t bytes);
/* From progress_hide() to progress_show(), the bar is off the screen and no other thread prints. */
void progress_hide(void);
void progress_show(void);
