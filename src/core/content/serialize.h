/* Sending content down one stream, a file after the other: as tar, or in any other framing. */
#pragma once

#include "base/tar.h"
#include "core/content/content.h"

struct framing {
	/* Announces a file, and lends a sink for its bytes. serialize() finishes the sink. */
	struct error *(*open)(struct framing *, const struct file *file, struct sink **out);
};

/* Small files are fetched ahead, so that latency does not add up. */
struct error *serialize(struct content *content, const struct subset *subset,
			struct framing *framing) MUST_USE;
/* Adds the payload to a tar file, at `top`, which may be "" for a tree. */
struct error *serialize_as_tar(struct content *content, struct tar_writer *tar, const char *top,
			       int64_t modified) MUST_USE;
