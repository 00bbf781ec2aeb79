#include "core/mirror/tags.h"

#include "base/path.h"
#include "base/report.h"
#include "core/mirror/survey.h"
#include "core/version/tag.h"
#include "core/version/tag_log.h"
#include "core/version/tag_record.h"

/* What comes from another host becomes a part of a key. */
static bool is_sound(const struct dataset *target, const char *name, const json_t *entry)
{
	const char *token = record_text(entry, "token"), *version = record_text(entry, "version");
	return !tag_fault_of_name(target, name) && token && path_is_contained(token) &&
	       !strchr(token, '/') && (!version || name_time(version) != TIME_NONE);
}

static struct error *copy_tag(struct dataset *target, const char *name, const json_t *entry,
			      bool *agrees)
{
	const char *version = record_text(entry, "version");
	json_auto_t *ours = NULL;
	struct error *err =
		version && is_sound(target, name, entry)
			? error_ignore(tag_record_read_as_entry(target, name, &ours), ERR_DAMAGED)
			: error_new(ERR_NOT_FOUND,
				    "the tag or its version has a name that cannot be copied");
	if (!err && str_equal(record_text(ours, "version"), version))
		return NULL;
	if (!err && tag_entry_time(ours) > tag_entry_time(entry))
		err = error_new(ERR_CONFLICT, "it was moved there later, to %s",
				record_text(ours, "version"));
	if (!err)
		err = tag_set(target, (struct tag_change){ name, version, true, .entry = entry },
			      NULL);
	if (!error_is(err, ERR_NOT_FOUND) && !error_is(err, ERR_CONFLICT))
		return err;
	report_warning("the tag %s is not copied to %s: %s", name, target->url, err->message);
	*agrees = false;
	return error_ignore(err, err->kind);
}

static struct error *find_state(struct dataset *target, const struct mirror_source *source,
				json_t *logged, char **out)
{
	const char *theirs = record_text(source->survey, "tags");
	char ours[HASH_TEXT_SIZE];
	TRY(mirror_survey_tags(target, logged, ours));
	str_replace(out, str_format("%s %s", theirs ? theirs : "", ours));
	return NULL;
}

struct error *mirror_tags(struct dataset *target, const struct mirror_source *source,
			  const char *state, char **out)
{
	json_auto_t *logged = json_object(), *theirs = NULL;
	SCOPED(str_drop) char *now = NULL;
	const char *key;
	json_t *entry;
	bool agrees = true;
	TRY(find_state(target, source, logged, &now));
	if (str_equal(now, state)) {
		*out = TAKE(now);
		return NULL;
	}
	TRY(source->read_tags(source->arg, logged, &theirs));
	json_object_foreach(json_object_get(theirs, "tags"), key, entry)
		TRY(copy_tag(target, key, entry, &agrees));
	json_object_foreach(json_object_get(theirs, "log"), key, entry)
	{
		SCOPED(str_drop) char *name = path_dir(key);
		if (is_sound(target, name, entry))
			TRY(tag_log_add(target, name, entry));
	}
	return agrees ? find_state(target, source, NULL, out) : NULL;
}
