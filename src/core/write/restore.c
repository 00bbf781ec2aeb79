#include "core/write/restore.h"

#include "core/content/diff.h"
#include "core/read/archive.h"
#include "core/read/open.h"
#include "core/read/verify.h"

/* The original's metadata describes the data, so it goes along unless the user overrules it. */
static struct error *publish_as(struct dataset *dataset, const struct promotion *from,
				const char *how, struct publish_options options,
				struct publish_result *out)
{
	json_auto_t *meta = json_object();
	json_auto_t *origin = json_pack("{ss ss ss}", "how", how, "dataset", from->dataset,
					"version", from->name);
	json_object_update(meta, json_object_get(from->description, "meta"));
	json_object_update(meta, options.meta);
	options.meta = meta;
	options.origin = origin;
	options.allow_empty = true;
	return publish(dataset, from->content, &options, out);
}

struct error *promote_restore(struct dataset *dataset, const struct promotion *from,
			      const struct publish_options *options, struct publish_result *out)
{
	SCOPED(str_drop) char *message = str_format("restored from %s", from->name);
	struct publish_options restoring = *options;
	if (!restoring.message)
		restoring.message = message;
	return publish_as(dataset, from, "restore", restoring, out);
}

/* Not every store keeps a foreign version's modes and empty directories, so only bytes count. */
static void note_change(enum change change, const struct file *file, void *differs)
{
	*(bool *)differs |= change != CHANGE_MODE && !file->is_dir;
}

static struct error *check_same(struct dataset *target, const struct promotion *from,
				struct version *there)
{
	SCOPED(content_drop) struct content *content = NULL;
	bool differs = false, intact;
	TRY(content_of_version(target, there, &content));
	TRY(diff(content, from->content, note_change, &differs));
	if (differs)
		return error_new(ERR_CONFLICT, "%s already has a version %s, with other data",
				 target->url, from->name);
	/* The user may well delete the original next. */
	TRY(verify_compared(target, there, &there->files, &intact));
	if (intact)
		return NULL;
	return error_hint(error_new(ERR_DAMAGED, "%s has version %s already, but it is damaged",
				    target->url, from->name),
			  "remove it with 'dsver prune --version %s --force', and copy again",
			  from->name);
}

struct error *promote_copy(struct dataset *target, const struct promotion *from,
			   const struct publish_options *options, struct publish_result *out)
{
	if (name_time(from->name) == TIME_NONE)
		return error_hint(
			error_new(ERR_FAILED, "cannot copy %s: its name is not a time", from->name),
			"'dsver restore' gives it one");
	TRY(publish_check(target, options));
	SCOPED(version_release) struct version there = { 0 };
	TRY(version_look(target, from->name, (struct look){ RECORD_WHOLE }, &there));
	if (there.state == VERSION_GONE)
		TRY(archive_look(target, from->name, &there));
	if (there.state == VERSION_VISIBLE) {
		TRY(check_same(target, from, &there));
		version_move(&there, &out->version);
		out->unchanged = true;
		return publish_tags(target, options, out);
	}
	struct publish_options copying = *options;
	copying.version = from->name;
	copying.message = record_text(from->description, "message");
	return publish_as(target, from, "copy", copying, out);
}
