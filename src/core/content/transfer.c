#include "core/content/transfer.h"

#define RESTARTS 4

static struct error *check_may_write(const struct transfer *transfer)
{
	return transfer->may_write ? transfer->may_write(transfer->arg) : NULL;
}

static struct error *send_once(const struct transfer *transfer, const char *key,
			       struct content *content, const struct file *file, struct stamp *out)
{
	struct store_write how = { .mode = WRITE_DATA,
				   .size = file->size,
				   .executable = file->executable,
				   .exported = transfer->exported,
				   .stamp = out,
				   .withheld = file->withheld,
				   .is_bulk = true };
	SCOPED(sink_drop) struct sink *sink = NULL;
	TRY(store_write(transfer->store, key, &how, &sink));
	TRY(content_read(content, file, sink));
	bool needless = false;
	if (transfer->is_needless)
		TRY(transfer->is_needless(transfer->arg, file, &needless));
	if (needless)
		return NULL;
	TRY(check_may_write(transfer));
	return sink_finish(sink);
}

struct error *transfer_send(const struct transfer *transfer, const char *key,
			    struct content *content, const struct file *file, struct stamp *out)
{
	TRY(check_may_write(transfer));
	return WITH_RESTARTS(content->rereadable ? RESTARTS : 0,
			     send_once(transfer, key, content, file, out));
}

static bool is_shunned(const struct content *content, const struct file *file)
{
	const char *object = address_as(file->at, ADDRESS_OBJECT);
	if (object)
		return damage_covers_object(content->shunned, object);
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	return damage_covers(content->shunned, key);
}

struct error *transfer_copy(const struct transfer *transfer, const char *key,
			    struct content *content, const struct file *file, bool rereads,
			    struct stamp *out)
{
	if (!content->place.store || file->symlinked || file->hardlinked)
		return error_new(ERR_UNSUPPORTED, "%s can only be sent", file->path);
	TRY(check_may_write(transfer));
	SCOPED(str_drop) char *from_key = place_key(&content->place, file);
	struct store_original from = { content->place.store, from_key,	       file->size,
				       file->stamp,	     content->custody, file->executable,
				       file->withheld };
	bool must_read = (store_traits(from.store)->local && (rereads || !file->hashed)) ||
			 (file->hashed && !file->stamp) || is_shunned(content, file);
	if (!must_read) {
		struct error *err = store_copy(transfer->store, key, &from, out);
		if (!error_catch(&err, ERR_CHANGED) && !error_catch(&err, ERR_NOT_FOUND))
			return err;
	}
	TRY(content_hash(content, file));
	from.stamp = NULL;
	return error_recast(store_copy(transfer->store, key, &from, out), ERR_NOT_FOUND,
			    ERR_DAMAGED);
}

struct placings placings_for(const struct content *content)
{
	struct placings placings = { content->files };
	if (content->listed)
		placings.items = memory_zeroed(content->files->count, sizeof(struct placing));
	return placings;
}

void placings_set(struct placings *placings, const struct file *file, const char *stamp,
		  struct address at)
{
	struct filelist *files = placings->files;
	struct filelist *strings = placings->items ? &placings->strings : files;
	struct placing placing = { filelist_keep(strings, stamp && *stamp ? stamp : NULL),
				   { filelist_keep(strings, at.text), at.kind } };
	size_t index = (size_t)(file - files->items);
	if (placings->items) {
		placings->items[index] = placing;
		return;
	}
	files->items[index].stamp = placing.stamp;
	files->items[index].at = placing.at;
}

void placings_release(struct placings *placings)
{
	free(TAKE(placings->items));
	filelist_release(&placings->strings);
}
