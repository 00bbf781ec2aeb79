#include "core/job/padded.h"

#include "core/dataset/keyring.h"

#define RESTARTS 4

/* Blank lines, so that an ignore file can be read with its padding. */
static struct error *pad(struct sink *sink, size_t size)
{
	char blank[4 * KIB];
	memset(blank, '\n', sizeof(blank));
	for (size_t done = 0; done < size; done += sizeof(blank))
		TRY(sink_write(sink, blank, LESSER(size - done, sizeof(blank))));
	return NULL;
}

static struct error *send_once(const struct job *job, const char *key, struct content *content,
			       const struct file *file)
{
	SCOPED(store_drop) struct store *store = keyring_seal(job->dataset, job->store);
	SCOPED(sink_drop) struct sink *sink = NULL;
	struct store_write how = { WRITE_DATA, file->size, .withheld = file->withheld,
				   .is_bulk = true };
	if (how.size != SIZE_UNKNOWN)
		how.size += keyring_padding(job->dataset, how.size);
	TRY(store_write(store, key, &how, &sink));
	/* A stream's entry has its size once it has been read. */
	TRY(content_read(content, file, sink));
	TRY(pad(sink, keyring_padding(job->dataset, file->size)));
	return sink_finish(sink);
}

struct error *padded_send(const struct job *job, const char *key, struct content *content,
			  const struct file *file)
{
	return WITH_RESTARTS(content->rereadable ? RESTARTS : 0,
			     send_once(job, key, content, file));
}

struct unpadded {
	struct source source;
	struct source *from;
	uint64_t left;
};

static struct error *unpadded_read(struct source *source, struct span *out)
{
	struct unpadded *unpadded = (struct unpadded *)source;
	/* The padding is read too, since only the end shows that the file is whole. */
	if (!unpadded->left) {
		*out = (struct span){ 0 };
		return source_pump(unpadded->from, NULL);
	}
	TRY(source_read(unpadded->from, out));
	out->size = (size_t)LESSER((uint64_t)out->size, unpadded->left);
	unpadded->left -= out->size;
	return NULL;
}

static void unpadded_free(struct source *source)
{
	source_free(((struct unpadded *)source)->from);
	free(source);
}

struct padded {
	struct content content;
	struct content *whole; /* the same files, which are read with their padding */
};

static struct error *padded_open(struct content *content, const struct file *file,
				 struct source **out)
{
	struct content *whole = ((struct padded *)content)->whole;
	struct source *from = NULL;
	TRY(whole->ops->open(whole, file, &from));
	struct unpadded *unpadded = NEW(struct unpadded);
	*unpadded = (struct unpadded){ { unpadded_read, unpadded_free }, from, file->size };
	*out = &unpadded->source;
	return NULL;
}

static struct error *padded_read_at(struct content *content, const struct file *file,
				    uint64_t offset, size_t length, struct buffer *out)
{
	struct content *whole = ((struct padded *)content)->whole;
	return whole->ops->read_at(whole, file, offset, length, out);
}

static void padded_free(struct content *content)
{
	content_free(((struct padded *)content)->whole);
	free(content);
}

struct content *padded_content(const struct job *job, struct filelist *files)
{
	static const struct content_ops ops = { padded_open, padded_free,
						.read_at = padded_read_at };
	SCOPED(store_drop) struct store *store = keyring_seal(job->dataset, job->store);
	struct padded *padded = NEW(struct padded);
	padded->whole = content_of_place((struct place){ store, job->staged }, files, true);
	padded->content = *padded->whole;
	padded->content.ops = &ops;
	padded->content.place = (struct place){ 0 };
	return &padded->content;
}
