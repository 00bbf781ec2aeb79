#include "core/content/transfer.h"

#include "base/path.h"
#include "base/report.h"
#include "core/pool/damage.h"

#define RESTARTS 4

static void set_stamp(struct content *content, struct file *file, const struct stamp *stamp)
{
	file->stamp = filelist_keep(content->files, *stamp->text ? stamp->text : NULL);
}

static struct error *check_may_write(const struct transfer *transfer)
{
	return transfer->may_write ? transfer->may_write(transfer->arg) : NULL;
}

static struct error *send_once(const struct transfer *transfer, const char *key,
			       struct content *content, struct file *file)
{
	struct stamp stamp = { 0 };
	struct store_write how = { .mode = WRITE_DATA,
				   .size = file->size,
				   .executable = file->executable,
				   .exported = transfer->exported,
				   .stamp = transfer->exported ? NULL : &stamp,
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
	TRY(sink_finish(sink));
	if (how.stamp)
		set_stamp(content, file, &stamp);
	return NULL;
}

struct error *transfer_send(const struct transfer *transfer, const char *key,
			    struct content *content, struct file *file)
{
	return WITH_RESTARTS(content->rereadable ? RESTARTS : 0,
			     send_once(transfer, key, content, file));
}

static bool is_shunned(const struct content *origin, const struct file *file)
{
	if (!origin->shunned || !origin->shunned->count)
		return false;
	SCOPED(str_drop)
	char *key = file->at ? object_key(file->at) : place_key(&origin->place, file);
	return damage_covers(origin->shunned, key);
}

/*
 * Links or copies a stored file. If it still has the stamp that was recorded, it is taken to be
 * intact. Otherwise, for a `recheck`, and where damage is on record, its bytes are read first and
 * must match its hash.
 */
static struct error *copy_checked(struct store *store, const char *key, struct content *origin,
				  struct file *original, bool recheck, struct stamp *out)
{
	if (!origin->place.store || original->symlinked || original->hardlinked)
		return error_new(ERR_UNSUPPORTED, "%s can only be sent", original->path);
	SCOPED(str_drop) char *from_key = place_key(&origin->place, original);
	struct store_original from = { origin->place.store,
				       from_key,
				       original->size,
				       .custody = origin->custody,
				       .executable = original->executable,
				       .withheld = original->withheld };
	bool cheap = store_traits(from.store)->local;
	bool must_read = (cheap && (recheck || !original->hashed)) ||
			 (original->hashed && !original->stamp) || is_shunned(origin, original);
	if (!must_read) {
		from.stamp = original->stamp;
		struct error *err = store_copy(store, key, &from, out);
		if (!error_catch(&err, ERR_CHANGED) && !error_catch(&err, ERR_NOT_FOUND))
			return err;
	}
	TRY(content_hash(origin, original));
	from.stamp = NULL;
	return error_recast(store_copy(store, key, &from, out), ERR_NOT_FOUND, ERR_DAMAGED);
}

static const struct file *counterpart_of(const struct content *base, const struct file *file)
{
	const struct file *old =
		base && base->place.store ? filelist_find(base->files, file->path) : NULL;
	return old && old->hashed && old->size == file->size && old->executable == file->executable
		       ? old
		       : NULL;
}

static bool find_inode(const struct content *content, const struct file *file,
		       struct store_info *out)
{
	if (!content->place.store || !store_traits(content->place.store)->local)
		return false;
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	SCOPED(error_drop) struct error *err = store_stat(content->place.store, key, out);
	return !err && out->hardlinked;
}

bool transfer_would_tie(const struct content *content, const struct file *file,
			const struct content *base, const struct file *old)
{
	struct store_info theirs, ours;
	return content->stays_apart && find_inode(content, file, &theirs) &&
	       find_inode(base, old, &ours) && theirs.file_id == ours.file_id;
}

/* The base's file only spares a transfer. If something is wrong with it, ours is sent after all. */
static struct error *copy_from_base(const struct transfer *transfer, const char *key,
				    struct content *content, struct file *file, bool *done)
{
	const struct file *old = counterpart_of(transfer->base, file);
	if (!old || transfer_would_tie(content, file, transfer->base, old))
		return NULL;
	if (!file->hashed)
		TRY(content_hash(content, file));
	if (!hash_equal(file->hash, old->hash))
		return NULL;
	struct stamp stamp = { 0 };
	struct file original = *old;
	original.withheld = file->withheld;
	struct error *err =
		copy_checked(transfer->store, key, transfer->base, &original, true, &stamp);
	if (error_is(err, ERR_INTERRUPTED) || error_is(err, ERR_TRANSIENT))
		return err;
	*done = !err;
	if (*done)
		set_stamp(content, file, &stamp);
	error_free(err);
	return NULL;
}

static struct error *copy_from_content(const struct transfer *transfer, const char *key,
				       struct content *content, struct file *file, bool *done)
{
	struct stamp stamp = { 0 };
	struct error *err =
		copy_checked(transfer->store, key, content, file, transfer->recheck, &stamp);
	/* The server that copies may not be allowed to read the original, even though we are. */
	if (error_catch(&err, ERR_UNSUPPORTED) || error_catch(&err, ERR_DENIED))
		return NULL;
	*done = !err;
	if (*done)
		set_stamp(content, file, &stamp);
	return err;
}

struct error *transfer_file(const struct transfer *transfer, const char *key,
			    struct content *content, struct file *file)
{
	const struct store_traits *traits = store_traits(transfer->store);
	bool done = false, copies = traits->copies && !(traits->local && transfer->no_links);
	bool takes_own = content->stored && !(traits->local && content->stays_apart);
	TRY(check_may_write(transfer));
	if (copies && content->rereadable)
		TRY((takes_own ? copy_from_content : copy_from_base)(transfer, key, content, file,
								     &done));
	if (done) {
		report_progress(file->size);
		return NULL;
	}
	TRY(transfer_send(transfer, key, content, file));
	/* A streamed file shows only now that it is unchanged, but a link still saves the space. */
	if (copies && traits->local && !content->rereadable)
		TRY(copy_from_base(transfer, key, content, file, &done));
	return NULL;
}

struct error *transfer_from_base(const struct transfer *transfer, const char *key,
				 struct content *content, struct file *file, bool *done)
{
	struct file copy = *filelist_find(transfer->base->files, file->path);
	copy.withheld = file->withheld;
	copy.executable = file->executable;
	struct error *err = transfer_file(transfer, key, transfer->base, &copy);
	*done = !err;
	if (*done)
		file->stamp = filelist_keep(content->files, copy.stamp);
	return error_ignore(error_ignore(err, ERR_DAMAGED), ERR_DENIED);
}
