#include "core/local/inquiry.h"

#include "base/path.h"
#include "core/read/open.h"
#include "core/read/resolve.h"

static struct error *find_version(struct dataset *dataset, const char *name, struct version *out)
{
	if (!name) {
		SCOPED(history_release) struct history history;
		history_start(&history, dataset, TIME_LAST);
		return resolve_newest(&history, RECORD_WHOLE, out);
	}
	/* The name may come from the card of a folder that a stranger made. */
	if (!path_is_contained(name) || strchr(name, '/'))
		return NULL;
	TRY(error_ignore(resolve(dataset, &(struct selector){ name }, RECORD_WHOLE, out),
			 ERR_USAGE));
	if (!str_equal(out->name, name))
		version_release(out);
	return NULL;
}

static struct error *list_files(struct dataset *dataset, struct version *version,
				const struct inquiry *inquiry, struct filelist *out)
{
	const struct scope *scope = inquiry->scope ? inquiry->scope : &(struct scope){ 0 };
	const struct strlist *within = inquiry->within ? inquiry->within : &(struct strlist){ 0 };
	for (size_t i = 0; i < within->count; i++)
		pages_want_prefix(&version->pages, within->items[i]);
	if (!within->count)
		scope_want_pages(scope, &version->pages);
	TRY(version_list_wanted(dataset, version));

	SCOPED(content_drop) struct content *content = content_of_listed(dataset, version);
	SUBSET(asked, content->files);
	EACH_FILE (file, content->files)
		subset_set(&asked, file,
			   scope_takes(scope, file) &&
				   (!within->count || path_lies_in(within, file->path)));
	if (inquiry->needs_hashes)
		TRY(content_hash_some(content, &asked));
	EACH_FILE (file, content->files)
		if (subset_has(&asked, file))
			TRY(filelist_add_any(out, *file));
	return NULL;
}

static struct error *try_answer(struct dataset *dataset, const struct inquiry *inquiry,
				struct reply *out)
{
	SCOPED(version_release) struct version version = { 0 };
	TRY(find_version(dataset, inquiry->version, &version));
	if (version.state != VERSION_VISIBLE)
		return NULL;
	if (!(version.tree ? inquiry->needs_file : inquiry->needs_tree))
		TRY(list_files(dataset, &version, inquiry, &out->files));
	out->exists = true;
	out->tree = version.tree;
	return NULL;
}

/*
 * A dataset that cannot be read counts as having no such version. The command reports the failure
 * later, if that matters to the command.
 */
static struct error *answer(void *dataset, const struct inquiry *inquiry, struct reply *out)
{
	struct error *err = try_answer(dataset, inquiry, out);
	if (err)
		filelist_release(&out->files);
	return error_ignore(err, ERR_NOT_FOUND, ERR_DAMAGED, ERR_DENIED);
}

struct informant informant_of(struct dataset *dataset)
{
	return (struct informant){ answer, dataset };
}

struct error *inquire(struct informant informant, struct inquiry inquiry, struct reply *out)
{
	*out = (struct reply){ 0 };
	TRY(informant.answer(informant.arg, &inquiry, out));
	filelist_sort(&out->files);
	return NULL;
}

void reply_release(struct reply *reply)
{
	filelist_release(&reply->files);
}
