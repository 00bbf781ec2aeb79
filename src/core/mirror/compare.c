#include "core/mirror/compare.h"

#include <inttypes.h>

#include "base/report.h"
#include "core/mirror/survey.h"
#include "core/version/outcome.h"
#include "core/write/restore.h"

void comparing_release(struct comparing *comparing)
{
	json_decref(comparing->stamps);
	json_decref(comparing->manifests);
}

static struct error *check_same(void *arg, const json_t *original, struct content *content)
{
	const struct comparing *comparing = arg;
	struct publish_options options = *comparing->options;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	options.layout = NULL;
	options.rewrite = false;
	options.dry_run = true;
	return restore_copy(comparing->target, original, content, &options, &result);
}

struct error *compare_version(struct comparing *comparing, const char *name)
{
	const struct mirror_source *source = comparing->source;
	return source->with_version(source->arg, name, check_same, comparing);
}

/* A foreign version has no checksums, so to compare it is to read all that was copied again. */
static struct error *check_same_unless_copied(void *arg, const json_t *original,
					      struct content *content)
{
	const struct comparing *comparing = arg;
	const char *name = record_text(original, "version");
	SCOPED(record_release) struct record outcome = { 0 };
	if (!json_object_get(original, "manifest") && name && name_time(name) != TIME_NONE)
		TRY(outcome_read(comparing->target, name, RECORD_HEADER, &outcome));
	const json_t *origin = json_object_get(outcome.header, "origin");
	bool is_copy = str_equal(record_text(origin, "how"), "copy") &&
		       str_equal(record_text(origin, "dataset"), record_text(original, "dataset"));
	return is_copy ? NULL : check_same(arg, original, content);
}

static char *stamp_of(const struct comparing *comparing, const char *name)
{
	const char *theirs =
		record_text(json_object_get(comparing->source->survey, "manifests"), name);
	const char *ours = record_text(comparing->manifests, name);
	SCOPED(str_drop) char *both = str_format("%s/%s", theirs ? theirs : "", ours ? ours : "");
	return str_format("%016" PRIx64, hash_short(both, strlen(both)));
}

struct error *compare_begin(struct comparing *comparing, const struct strlist *archived,
			    const struct strlist *copied)
{
	comparing->manifests = json_object();
	TRY(mirror_survey_manifests(comparing->target, archived, comparing->manifests));
	for (size_t i = 0; i < copied->count; i++) {
		SCOPED(str_drop) char *stamp = stamp_of(comparing, copied->items[i]);
		record_set(comparing->stamps, copied->items[i], stamp);
	}
	return NULL;
}

struct error *compare_if_changed(struct comparing *comparing, const char *name)
{
	const struct mirror_source *source = comparing->source;
	const char *known = record_text(comparing->stamps, name);
	SCOPED(str_drop) char *stamp = stamp_of(comparing, name);
	if (str_equal(stamp, known))
		return NULL;
	struct error *err = source->with_version(
		source->arg, name,
		comparing->resumes && !known ? check_same_unless_copied : check_same, comparing);
	/* What is in cold storage stays there, so it is not tried again. */
	if (!err || err->is_cold)
		record_set(comparing->stamps, name, stamp);
	if (error_is(err, ERR_DENIED))
		report_warning("%s has a version %s, which cannot be compared with its source: %s",
			       comparing->target->url, name, err->message);
	return error_ignore(err, ERR_DENIED);
}
