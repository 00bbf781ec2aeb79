#include "core/write/restore.h"

#include "base/report.h"
#include "core/content/diff.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/layout/layout.h"
#include "core/read/archive.h"
#include "core/read/open.h"
#include "core/read/resolve.h"
#include "core/read/verify.h"
#include "core/version/manifest.h"
#include "core/write/sealing.h"
#include "core/write/tabling.h"
#include "store/location.h"

struct error *original_of(const char *dataset, const struct version *version, struct original *out)
{
	if (!str_is_utf8(version->name))
		return error_new(ERR_FAILED, "the name of that version of %s is not UTF-8",
				 dataset);
	enum layout_id layout = version->archive_key ? LAYOUT_ENCRYPTED : version->layout;
	*out = (struct original){ location_without_profile(dataset), str_copy(version->name),
				  str_copy(layout_name(layout)), version->archive != NULL,
				  json_incref(version->manifest) };
	return NULL;
}

void original_release(struct original *original)
{
	free(original->dataset);
	free(original->version);
	free(original->layout);
	json_decref(original->manifest);
}

/* The original's metadata describes the data, so it is kept unless the user overrules it. */
static struct publish_options options_for(const struct original *original, const char *how,
					  struct publish_options options)
{
	const json_t *manifest = original->manifest;
	json_t *meta = json_object(),
	       *origin = json_pack("{ss ss ss}", "how", how, "dataset", original->dataset,
				   "version", original->version);
	json_object_update(meta, json_object_get(manifest, "meta"));
	json_object_update(meta, options.meta);
	json_object_update(origin, options.origin);
	options.meta = meta;
	options.origin = origin;
	options.inputs = json_object_get(manifest, "inputs");
	options.edited = record_text(manifest, "edited");
	options.allow_empty = true;
	return options;
}

static void options_release(struct publish_options *options)
{
	json_decref(options->meta);
	json_decref(options->origin);
}

struct error *restore(struct dataset *dataset, const char *home, struct version *version,
		      const struct publish_options *options, struct publish_result *out)
{
	SCOPED(str_drop) char *message = str_format("restored from %s", version->name);
	SCOPED(original_release) struct original original = { 0 };
	TRY(original_of(home, version, &original));
	SCOPED(options_release)
	struct publish_options restoring = options_for(&original, "restore", *options);
	if (!restoring.message)
		restoring.message = message;
	return publish_again(dataset, version, &restoring, out);
}

/* Not every store keeps a foreign version's modes and empty directories, so only bytes count. */
static void note_change(enum change change, const struct file *file, void *differs)
{
	*(bool *)differs |= change != CHANGE_MODE && !file->is_dir;
}

static struct error *check_sound(struct dataset *dataset, struct version *version,
				 enum soundness *out)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	TRY(claims_list(dataset, &claims));
	return verify_compared(dataset, version, (struct trust){ &version->files, &claims.damaged },
			       out);
}

static struct error *check_same(struct dataset *target, const char *source, struct content *from,
				struct version *there)
{
	SCOPED(content_drop) struct content *content = NULL;
	bool differs = false;
	enum soundness soundness;
	TRY(content_of_version(target, there, &content));
	TRY(diff(content, from, note_change, &differs));
	if (differs)
		return error_new(ERR_CONFLICT, "%s already has a version %s, with other data",
				 target->url, there->name);
	/* The user may delete the original next, so the existing copy has to be sound. */
	TRY(check_sound(target, there, &soundness));
	if (soundness != VERSION_IS_DAMAGED)
		return NULL;
	/* A version that a prune has just removed also looks damaged. */
	TRY(error_ignore(version_confirm(target, there, error_new(ERR_DAMAGED, "damaged")),
			 ERR_DAMAGED));
	SCOPED(str_drop) char *ours = hint_operand(target->url), *place = hint_location(source);
	SCOPED(str_drop) char *theirs = str_shell_word(place);
	struct error *err = error_new(ERR_DAMAGED, "%s has version %s already, but it is damaged",
				      target->url, there->name);
	/* A repair cannot read from the other end of a connection. */
	if (content_is_far(from))
		return error_hint(err,
				  "copy that version to a new dataset on the same machine; then "
				  "'dsver verify %s --all --repair --from NEW' mends it",
				  ours);
	return error_hint(err, "'dsver verify %s --all --repair --from %s' mends it", ours, theirs);
}

/* Would a copy get the layout that this version of the target has? */
static bool has_layout_for(const struct version *version, const struct publish_options *copying)
{
	const char *name = layout_name(version->layout);
	return manifest_is_encrypted(version) || str_equal(name, copying->first_layout) ||
	       str_equal(name, copying->layout);
}

/*
 * A rollback shares all its bytes with an old version, and not with its parent. This finds the
 * target's copy of that old version, so that the copy of the rollback can share bytes too.
 */
static struct error *find_rolled_back_to(struct dataset *target, const struct original *original,
					 const struct content *content,
					 const struct publish_options *copying, struct version *out)
{
	const json_t *origin = json_object_get(original->manifest, "origin");
	const char *name = record_text(origin, "version");
	if (!str_equal(record_text(origin, "how"), "restore") || !name ||
	    name_time(name) == TIME_NONE || filelist_totals(content->files).unhashed)
		return NULL;
	bool same = false;
	struct error *err = version_look(target, name, (struct look){ RECORD_WHOLE }, out);
	if (!err && out->state == VERSION_VISIBLE &&
	    layout_can_share(layout_get(out->layout), out) && has_layout_for(out, copying)) {
		err = version_list_files(target, out);
		same = !err && out->tree == content->tree &&
		       filelist_equal(&out->files, content->files, true) &&
		       filelist_withheld(&out->files) == filelist_withheld(content->files);
	}
	enum soundness soundness = VERSION_IS_DAMAGED;
	if (same)
		err = check_sound(target, out, &soundness);
	if (soundness != VERSION_IS_SOUND)
		version_release(out);
	return error_ignore(err, ERR_DAMAGED, ERR_NOT_FOUND);
}

/* A server-side copy or a hard link would pass damage in the original on to the copy. */
static struct error *publish_copy(struct dataset *target, struct content *content,
				  const struct publish_options *options, struct publish_result *out)
{
	const struct store_traits *traits = store_traits(target->store);
	SCOPED(claims_release) struct claims claims = { 0 };
	if (content->dataset && content->place.store && traits->copies && !traits->local)
		TRY(error_ignore(claims_list(content->dataset, &claims), ERR_DENIED));
	content->stays_apart = true;
	content->shunned = &claims.damaged;
	struct error *err = publish(target, content, options, out);
	content->shunned = NULL;
	return err;
}

struct error *restore_copy_missing(struct dataset *target, const struct original *original,
				   struct content *content, const struct publish_options *options,
				   struct publish_result *out)
{
	SCOPED(options_release)
	struct publish_options copying = options_for(original, "copy", *options);
	copying.first_layout = original->layout;
	copying.version = original->version;
	copying.message = record_text(original->manifest, "message");
	copying.author = record_text(original->manifest, "author");
	SCOPED(version_release) struct version twin = { 0 };
	if (!options->rewrite)
		TRY(find_rolled_back_to(target, original, content, &copying, &twin));
	return twin.name ? publish_again(target, &twin, &copying, out)
			 : publish_copy(target, content, &copying, out);
}

static struct error *copy_or_compare(struct dataset *target, const struct original *original,
				     struct content *content, const struct publish_options *options,
				     struct publish_result *out)
{
	const char *name = original->version;
	if (!name || name_time(name) == TIME_NONE)
		return error_hint(error_new(ERR_FAILED, "cannot copy %s: its name is not a time",
					    name ? name : content->label),
				  "'dsver restore' gives it one");
	TRY(publish_check(target, options));
	SCOPED(version_release) struct version there = { 0 };
	TRY(version_look(target, name, (struct look){ RECORD_WHOLE }, &there));
	if (there.state == VERSION_GONE)
		TRY(archive_look(target, name, &there));
	if (there.state == VERSION_VISIBLE) {
		/* Only a mirror makes a dry run here, and it has called sealing_admit(). */
		if (!options->dry_run)
			TRY(sealing_check(target, &(struct publish_options){
							  .layout = options->layout,
							  .first_layout = original->layout,
							  .delta_lake = options->delta_lake }));
		TRY(check_same(target, original->dataset, content, &there));
		if (options->rewrite || (options->layout && !there.archive &&
					 !str_equal(options->layout, layout_name(there.layout))))
			report_warning("%s has version %s already, so it is not stored anew; "
				       "'dsver restore' makes a version that is",
				       target->url, name);
		version_move(&there, &out->version);
		out->unchanged = true;
		return publish_tags(target, options, out);
	}
	return restore_copy_missing(target, original, content, options, out);
}

struct error *restore_copy(struct dataset *target, const struct original *original,
			   struct content *content, const struct publish_options *options,
			   struct publish_result *out)
{
	SCOPED(version_release) struct version latest = { 0 };
	TRY(copy_or_compare(target, original, content, options, out));
	if (!options->expects_latest)
		return NULL;
	SCOPED(history_release) struct history history;
	history_start(&history, target, TIME_LAST);
	error_free(resolve_newest(&history, RECORD_HEADER, &latest));
	SCOPED(str_drop) char *url = hint_operand(target->url);
	if (latest.name && strcmp(latest.name, out->version.name) > 0)
		report_warning(
			"the copy is not the latest version of %s, since %s is later; 'dsver "
			"restore %s --version %s' makes it so",
			target->url, latest.name, url, out->version.name);
	return out->unchanged ? tabling_catch_up(target, options) : NULL;
}
