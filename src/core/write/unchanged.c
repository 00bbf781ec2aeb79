/* --if-changed: would the new version be the same as its parent? */
#include "base/report.h"
#include "core/read/verify.h"
#include "core/write/draft.h"

/* The lists have the same paths. Whoever has closed a file wants a version that is closed too. */
static bool is_more_private(const struct filelist *files, const struct filelist *old)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].withheld & ~old->items[i].withheld ||
		    files->items[i].dir_withheld & ~old->items[i].dir_withheld)
			return true;
	return false;
}

static struct error *matches_parent(struct draft *draft, bool by_hash, bool *out)
{
	const struct filelist *files;
	TRY(draft_files(draft, &files));
	*out = draft->content->tree == draft->parent.tree &&
	       filelist_equal(files, &draft->parent.files, by_hash) &&
	       !is_more_private(files, &draft->parent.files);
	return NULL;
}

/* A parent that is damaged or in cold storage is not the same any more, whatever its manifest says.
 */
static struct error *compare(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	/* Whoever asks for another layout, or for new bytes, is asking for a change. */
	bool converts =
		options->rewrite || (options->layout && draft->layout->id != draft->parent.layout);
	bool same = !draft->result->unchanged && options->if_changed &&
		    draft->base == &draft->parent && !converts;
	if (same)
		TRY(matches_parent(draft, false, &same));
	if (!same)
		return NULL;
	if (content_can_hash(draft->content))
		TRY(content_hash_all(draft->content));
	enum soundness soundness;
	struct trust trust = { draft->content->files, &draft->shunned, options->rechecks };
	TRY(verify_compared(draft->dataset, &draft->parent, trust, &soundness));
	if (soundness == VERSION_IS_SOUND)
		return matches_parent(draft, true, &draft->result->unchanged);
	if (soundness == VERSION_IS_COLD)
		return NULL;
	if (!draft->base_is_damaged)
		report_warning("version %s of %s is damaged, so a new one is made",
			       draft->parent.name, draft->dataset->url);
	draft->base_is_damaged = true;
	if (draft->layout_writer)
		draft->layout_writer->to.rechecks = true;
	return NULL;
}

struct error *draft_compare(struct draft *draft)
{
	const struct content *content = draft->content;
	bool can_tell = content && content->listed && content_can_hash(content);
	return can_tell ? compare(draft) : NULL;
}

struct error *draft_compare_stream(void *draft, const struct file *file, bool *unchanged)
{
	(void)file;
	TRY(compare(draft));
	*unchanged = ((struct draft *)draft)->result->unchanged;
	return NULL;
}
