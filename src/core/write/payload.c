/* Handing a draft's files to its layout. */
#include "core/read/verify.h"
#include "core/write/draft.h"

static struct error *check_claim(void *draft)
{
	return writer_check_claim(&((struct draft *)draft)->writer);
}

static void begin(struct draft *draft)
{
	const struct content *content = draft->content;
	bool is_stream = content && !content->tree && !content->listed;
	draft->payload = writer_start_payload(&draft->writer);
	draft->layout_writer = draft->layout->begin(&(struct layout_target){
		.dataset = draft->dataset,
		.token = draft->writer.token,
		.payload = draft->payload,
		.base = draft->base_content,
		.shares_base = draft->base && draft_can_share(draft, draft->base),
		.rewrite = draft->options->rewrite,
		.keeps_base = draft_keeps_base(draft),
		.rechecks = draft->options->rechecks || draft->base_is_damaged,
		.staged = draft->job != NULL,
		.moved_later = draft->job && draft->job->can_move && draft->layout->moved_key,
		.is_needless = is_stream ? draft_compare_stream : NULL,
		.may_write = check_claim,
		.arg = draft,
	});
}

static struct error *announce_files(struct draft *draft)
{
	const struct filelist *files;
	if (!draft->layout->expect)
		return NULL;
	TRY(draft_files(draft, &files));
	return draft->layout->expect(draft->layout_writer, files);
}

static struct error *put_new_files(struct draft *draft)
{
	bool listed_ahead = draft->content->listed;
	if (listed_ahead)
		TRY(announce_files(draft));
	content_announce(draft->content, draft->job ? "committing" : "saving");
	TRY(draft->layout->put(draft->layout_writer, draft->content));
	if (listed_ahead)
		return NULL;
	TRY(draft_plan(draft));
	TRY(draft_check_shrink(draft));
	TRY(draft_compare(draft));
	return draft->result->unchanged ? NULL : announce_files(draft);
}

static uint64_t bytes_stored_again(const struct draft *draft, const struct filelist *files)
{
	uint64_t bytes = 0;
	if (!draft->base || draft->layout->has_objects ||
	    store_traits(draft->dataset->store)->local)
		return 0;
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i],
				  *old = filelist_find(&draft->base->files, file->path);
		if (old && (old->path == file->path ||
			    (old->hashed && file->hashed && hash_equal(old->hash, file->hash))))
			bytes += file->size;
	}
	return bytes;
}

/*
 * Listing the objects costs more the larger the table is, so a merge does it only while damage is
 * on record. A restore always does: its objects may not have been needed for a long time.
 */
static struct error *keep_base(struct draft *draft)
{
	struct error *err = NULL;
	if (draft_can_share(draft, draft->base) &&
	    (draft->repeats_base || (draft->base->listed && draft->shunned.count)))
		err = verify_kept(draft->dataset, draft->base, &draft->shunned);
	if (!err)
		err = draft->layout->keep(draft->layout_writer);
	if (!error_is(err, ERR_DAMAGED))
		return err;
	return error_hint(error_wrap(err, "cannot keep the files of version %s", draft->base->name),
			  "'dsver verify --all' shows what is damaged; save the whole from a good "
			  "copy, or restore a version that is sound");
}

struct error *draft_write_payload(struct draft *draft, const struct filelist **files)
{
	begin(draft);
	if (!draft->repeats_base)
		TRY(put_new_files(draft));
	if (draft->result->unchanged)
		return NULL;
	if (draft_keeps_base(draft) && draft->base)
		TRY(keep_base(draft));
	TRY(draft_files(draft, files));
	draft->result->stored_again = bytes_stored_again(draft, *files);
	return draft->layout->finish(draft->layout_writer, *files, &draft->pages);
}
