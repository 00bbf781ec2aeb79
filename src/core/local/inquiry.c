#include "core/local/inquiry.h"

#include "base/path.h"
#include "core/dataset/fields.h"
#include "core/read/open.h"
#include "core/read/resolve.h"

static struct error *find_version(struct dataset *dataset, const char *name, struct version *out)
{
	if (!name) {
		SCOPED(history_release) struct history history;
		history_start(&history, dataset, TIME_LAST);
		return resolve_newest(&history, RECORD_WHOLE, out);
	}
	/* The name may be from a stranger's card. */
	if (!path_is_contained(name) || strchr(name, '/'))
		return NULL;
	TRY(error_ignore(resolve(dataset, &(struct selector){ name }, RECORD_WHOLE, out),
			 ERR_USAGE));
	if (!str_equal(out->name, name))
		version_release(out);
	return NULL;
}

static struct error *list_files(struct dataset *dataset, struct version *version,
				const json_t *question, struct filelist *out)
{
	SCOPED(scope_release) struct scope scope = { 0 };
	SCOPED(strlist_release) struct strlist within = { 0 };
	scope_from_json(json_object_get(question, "scope"), &scope);
	json_to_strings(json_object_get(question, "within"), &within);
	for (size_t i = 0; i < within.count; i++)
		pages_want_prefix(&version->pages, within.items[i]);
	if (!within.count)
		scope_want_pages(&scope, &version->pages);
	TRY(version_list_wanted(dataset, version));

	SCOPED(content_drop) struct content *content = content_of_listed(dataset, version);
	SUBSET(asked, content->files);
	EACH_FILE (file, content->files)
		subset_set(&asked, file,
			   scope_takes(&scope, file) &&
				   (!within.count || path_lies_in(&within, file->path)));
	if (record_flag(question, "hashes"))
		TRY(content_hash_some(content, &asked));
	EACH_FILE (file, content->files)
		if (subset_has(&asked, file))
			TRY(filelist_add_any(out, *file));
	return NULL;
}

static struct error *try_answer(struct dataset *dataset, const json_t *question, struct record *out)
{
	SCOPED(version_release) struct version version = { 0 };
	TRY(find_version(dataset, record_text(question, "version"), &version));
	if (version.state != VERSION_VISIBLE)
		return NULL;
	if (!record_flag(question, version.tree ? "file" : "tree"))
		TRY(list_files(dataset, &version, question, &out->files));
	record_set_flag(out->header, "exists", true);
	record_set_flag(out->header, "tree", version.tree);
	return NULL;
}

/* The command itself says what is wrong with the dataset, if that matters to it. */
static struct error *answer(void *dataset, const json_t *question, struct record *out)
{
	out->header = record_header("reply", NULL);
	struct error *err = try_answer(dataset, question, out);
	if (err)
		filelist_release(&out->files);
	return error_ignore(error_ignore(error_ignore(err, ERR_NOT_FOUND), ERR_DAMAGED),
			    ERR_DENIED);
}

struct informant informant_of(struct dataset *dataset)
{
	return (struct informant){ answer, dataset };
}

struct error *inquire(struct informant informant, struct inquiry inquiry, struct reply *out)
{
	SCOPED(record_release) struct record record = { 0 };
	json_auto_t *question = memory_check(json_pack(
		"{so* so* sb sb sb}", "scope", inquiry.scope ? scope_to_json(inquiry.scope) : NULL,
		"within", inquiry.within ? json_of_strings(inquiry.within) : NULL, "hashes",
		inquiry.needs_hashes, "tree", inquiry.needs_tree, "file", inquiry.needs_file));
	record_set(question, "version", inquiry.version);
	TRY(informant.answer(informant.arg, question, &record));
	*out = (struct reply){ record_flag(record.header, "exists"),
			       record_flag(record.header, "tree"), record.files };
	record.files = (struct filelist){ 0 };
	filelist_sort(&out->files);
	return NULL;
}

void reply_release(struct reply *reply)
{
	filelist_release(&reply->files);
}
