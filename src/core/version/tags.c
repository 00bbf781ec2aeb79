/* All the tags of a dataset at once. */
#include "core/version/tag.h"

#include "base/pool.h"
#include "base/report.h"
#include "base/suggest.h"
#include "core/dataset/claim.h"
#include "core/version/tag_record.h"

static struct error *read_version(struct dataset *dataset, struct tag *tag, bool *torn)
{
	json_auto_t *record = NULL;
	TRY(tag_record_read(dataset, tag->name, &record, torn));
	tag->version = str_copy(record_text(record, "version"));
	return NULL;
}

struct tag_reading {
	struct dataset *dataset;
	struct tags *tags;
	bool strictly;
};

/* A record that is half-written is no damage while some tagger may be writing it. */
static struct error *judge_torn(struct dataset *dataset, struct tag *tag)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	bool torn;
	TRY(claims_list(dataset, &claims));
	TRY(read_version(dataset, tag, &torn));
	for (size_t i = 0; i < claims.count; i++)
		torn &= claims.items[i].kind != CLAIM_TAG;
	return torn ? error_new(ERR_DAMAGED, "the tag %s of %s is cut short", tag->name,
				dataset->url)
		    : NULL;
}

static struct error *read_one(size_t index, void *arg)
{
	const struct tag_reading *reading = arg;
	struct tag *tag = &reading->tags->items[index];
	bool torn = false;
	struct error *err = read_version(reading->dataset, tag, &torn);
	if (!err && torn && reading->strictly)
		err = judge_torn(reading->dataset, tag);
	if (!error_is(err, ERR_DAMAGED))
		return err;
	if (reading->strictly)
		return error_hint(err,
				  "nothing is pruned until %s/" TAGS_DIR "/%s is mended or deleted",
				  reading->dataset->url, tag->name);
	report_warning("%s", err->message);
	return error_ignore(err, ERR_DAMAGED);
}

struct tag_listing {
	struct strlist names, dirs;
};

static void tag_listing_release(struct tag_listing *listing)
{
	strlist_release(&listing->names);
	strlist_release(&listing->dirs);
}

/* Any name counts, also one that dsver would not give: whoever made it meant to keep a version. */
static struct error *note_tag(const char *name, const struct store_info *info, void *arg)
{
	struct tag_listing *listing = arg;
	if (*name != '.' && !str_ends_with(name, STORE_PLACEHOLDER_SUFFIX))
		strlist_add(info->kind == STORE_DIR ? &listing->dirs : &listing->names, name);
	return NULL;
}

static int compare_versions(const void *a, const void *b)
{
	const struct tag *one = a, *other = b;
	int order = strcmp(one->version, other->version);
	return order ? order : strcmp(one->name, other->name);
}

static void index_by_version(struct tags *tags)
{
	size_t kept = 0;
	tags->by_version = memory_zeroed(tags->count, sizeof(*tags->by_version));
	for (size_t i = 0; i < tags->count; i++) {
		if (tags->items[i].version) {
			tags->by_version[kept] = tags->items[i];
			tags->items[kept++] = tags->items[i];
		} else {
			free(tags->items[i].name);
		}
	}
	tags->count = kept;
	qsort(tags->by_version, kept, sizeof(*tags->by_version), compare_versions);
}

static struct error *read_all(struct dataset *dataset, bool strictly, struct tags *out)
{
	SCOPED(tag_listing_release) struct tag_listing listing = { 0 };
	tags_release(out);
	TRY(store_list(dataset->store, TAGS_DIR, &(struct store_query){ 0 }, note_tag, &listing));
	if (strictly && listing.dirs.count)
		return error_new(ERR_DAMAGED, "%s/" TAGS_DIR "/%s is a directory, not a tag",
				 dataset->url, listing.dirs.items[0]);
	strlist_sort(&listing.names);
	for (size_t i = 0; i < listing.names.count; i++)
		ARRAY_PUSH(out, (struct tag){ .name = TAKE(listing.names.items[i]) });
	struct error *err = pool_for(out->count, store_traits(dataset->store)->width, read_one,
				     &(struct tag_reading){ dataset, out, strictly });
	index_by_version(out);
	return err;
}

struct error *tags_read(struct dataset *dataset, struct tags *out)
{
	return read_all(dataset, false, out);
}

struct error *tags_read_strictly(struct dataset *dataset, struct tags *out)
{
	return read_all(dataset, true, out);
}

bool tags_on(const struct tags *tags, const char *version, struct strlist *out)
{
	size_t low = STR_LOWER_BOUND(tags->by_version, version ? tags->count : 0, version, version);
	size_t end = low;
	for (; end < tags->count && str_equal(tags->by_version[end].version, version); end++)
		if (out)
			strlist_add(out, tags->by_version[end].name);
	return end > low;
}

void tags_release(struct tags *tags)
{
	for (size_t i = 0; i < tags->count; i++) {
		free(tags->items[i].name);
		free(tags->items[i].version);
	}
	free(tags->items);
	free(tags->by_version);
	*tags = (struct tags){ 0 };
}

struct error *tags_suggest(struct dataset *dataset, const char *typed, struct error *err)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	struct suggestion suggestion = { typed };
	error_free(store_list_names(dataset->store, TAGS_DIR, &names));
	suggestion_offer(&suggestion, "latest");
	for (size_t i = 0; i < names.count; i++)
		suggestion_offer(&suggestion, names.items[i]);
	return suggestion.best ? error_hint(err, "did you mean '%s'?", suggestion.best) : err;
}
