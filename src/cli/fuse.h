/* Shows a mount to the kernel, through libfuse3. A dsver that was built without it only says so. */
#pragma once

#include "core/mount/mount.h"

/* Fails, and points to `load`, if this dsver or this machine cannot mount. */
struct error *attachment_check(void) MUST_USE;

struct attachment;
/*
 * Mounts at an absolute path, and answers the kernel from threads of its own. What cannot be read
 * is EIO, and one message on standard error. `label` is what mount(8) shows as the source.
 */
struct error *attachment_start(struct mount *mount, const char *dir, const char *label,
			       struct attachment **out) MUST_USE;
/* Returns at a signal, or when somebody else has unmounted. */
void attachment_wait(struct attachment *attachment);
/* Unmounts, even if files are open, and interrupts whatever this process has under way. */
void attachment_end(struct attachment *attachment);
DEFINE_DROP(attachment_drop, struct attachment, attachment_end)
