/* Handing a draft's files to its layout. */
#include "core/write/draft.h"

static struct error *check_claim(void *draft)
{
	return writer_check_claim(&((struct draft *)draft)->writer);
}

static void begin(struct draft *draft)
{
	const struct content *content = draft->content;
	draft->payload = writer_start_payload(&draft->writer);
	draft->layout_writer = draft->layout->begin(&(struct layout_target){
		.dataset = draft->dataset,
		.token = draft->writer.token,
		.payload = draft->payload,
		.base = draft->parent_content,
		.keeps_base = draft->options->merge != MERGE_NONE,
		.staged = draft->job != NULL,
		.moved_later = draft->job && draft->job->moved_later,
		.is_needless = !content->tree && !content->listed ? draft_compare_stream : NULL,
		.may_write = check_claim,
		.arg = draft,
	});
}

static struct error *announce_files(struct draft *draft)
{
	const struct filelist *files;
	TRY(draft_files(draft, &files));
	return draft->layout->expect(draft->layout_writer, files);
}

struct error *draft_write_payload(struct draft *draft, const struct filelist **files)
{
	const struct layout *layout = draft->layout;
	bool listed_ahead = draft->content->listed;
	begin(draft);
	if (listed_ahead)
		TRY(announce_files(draft));
	content_announce(draft->content, draft->job ? "committing" : "saving");
	TRY(layout->put(draft->layout_writer, draft->content));
	if (!listed_ahead) {
		TRY(draft_plan(draft));
		TRY(draft_compare(draft));
		if (draft->result->unchanged)
			return NULL;
		TRY(announce_files(draft));
	}
	if (draft->options->merge != MERGE_NONE && draft->parent_content)
		TRY(layout->keep(draft->layout_writer));
	TRY(draft_files(draft, files));
	return layout->finish(draft->layout_writer, *files);
}
