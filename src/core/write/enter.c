/* The first steps of a writer: getting a name of its own. */
#include "base/interrupt.h"
#include "base/pool.h"
#include "core/dataset/recognize.h"
#include "core/dataset/tidy.h"
#include "core/read/archive.h"
#include "core/version/outcome.h"
#include "core/write/writer.h"

#define LONGEST_BACK_OFF 32

static void note_name(struct writer *writer, int64_t time)
{
	writer->newest = GREATER(writer->newest, time);
}

static struct error *list_claims(struct writer *writer)
{
	TRY(claims_list(writer->dataset, &writer->claims));
	for (size_t i = 0; i < writer->claims.count; i++)
		note_name(writer, name_time(writer->claims.items[i].version));
	return NULL;
}

static struct error *search_versions(struct writer *writer, int64_t *newest)
{
	history_release(&writer->history);
	history_start(&writer->history, writer->dataset, TIME_LAST);
	writer->history.wants_one = true;
	return history_peek(&writer->history, newest);
}

static struct error *scout_claims(void *writer)
{
	return list_claims(writer);
}

/* These first listings only suggest a name, so unlike the second ones they may overlap. */
static struct error *list_both(struct writer *writer, int64_t *newest)
{
	if (store_traits(writer->dataset->store)->local) {
		TRY(list_claims(writer));
		return search_versions(writer, newest);
	}
	struct async claims;
	async_start(&claims, scout_claims, writer);
	struct error *err = search_versions(writer, newest);
	return error_first(err, async_wait(&claims));
}

struct error *writer_scout(struct writer *writer, struct dataset *dataset)
{
	*writer = (struct writer){ .dataset = dataset,
				   .newest = TIME_NONE,
				   .claim_lock = PTHREAD_MUTEX_INITIALIZER };
	int64_t newest = TIME_NONE;
	TRY(list_both(writer, &newest));
	note_name(writer, newest);
	writer->saw_versions = newest != TIME_NONE;
	if (writer->newest != TIME_NONE)
		return NULL;
	TRY(dataset_check_vacant(dataset));
	return tidy_count_missing(dataset->store, &writer->missing_dirs);
}

char *writer_heartbeat_key(const struct writer *writer)
{
	return claim_key(writer->name, writer->heartbeat_token, writer->kind);
}

static struct error *write_claim(struct writer *writer)
{
	random_token(writer->token);
	random_token(writer->heartbeat_token);
	writer->claim = claim_key(writer->name, writer->token, writer->kind);
	writer->claim_seen_at = clock_elapsed();
	TRY(store_touch(writer->dataset->store, writer->claim));
	SCOPED(str_drop) char *key = writer_heartbeat_key(writer);
	writer->heartbeat = heartbeat_start(writer->dataset, key, writer->claim_seen_at);
	return NULL;
}

struct error *writer_delete_claim(struct writer *writer)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	if (writer->heartbeat && heartbeat_stop(TAKE(writer->heartbeat)))
		strlist_take(&keys, writer_heartbeat_key(writer));
	strlist_take(&keys, TAKE(writer->claim));
	return store_remove_files(writer->dataset->store, &keys);
}

/*
 * Another claim on our name is a clash. So is a derived commit with a later name: it may not have
 * seen our claim, and would then build on an older version and drop our changes.
 */
static bool claims_clash(const struct writer *writer, bool heed_derived)
{
	for (size_t i = 0; i < writer->claims.count; i++) {
		const struct claim *claim = &writer->claims.items[i];
		int order = strcmp(claim->version, writer->name);
		bool ours = str_equal(claim->token, writer->token) ||
			    str_equal(claim->token, writer->heartbeat_token);
		if (!ours &&
		    (order == 0 || (heed_derived && order > 0 && claim->kind == CLAIM_DERIVE)))
			return true;
	}
	return false;
}

static struct error *versions_clash(struct writer *writer, bool *clash)
{
	int64_t time = name_time(writer->name), newest = TIME_NONE;
	if (writer->kind == CLAIM_DERIVE || writer->heeds_derived) {
		TRY(search_versions(writer, &newest));
	} else {
		SCOPED(times_release) struct times later = { 0 };
		TRY(history_between(writer->dataset, time, TIME_LAST, &later));
		if (later.count)
			newest = later.items[later.count - 1];
	}
	note_name(writer, newest);
	*clash = newest >= time;
	return NULL;
}

/* The listing has shown our claim, and with it the time by the store's clock. */
static void note_slow_clock(struct writer *writer)
{
	int64_t claimed = claims_last_heard(&writer->claims, writer->name, writer->kind);
	writer->written = claimed > name_time(writer->name) + CLOCK_SLACK ? claimed : 0;
}

static struct error *try_next_name(struct writer *writer, bool *clash)
{
	if (writer->newest == TIME_LAST)
		return error_new(ERR_FAILED, "%s has a version with the last possible name",
				 writer->dataset->url);
	name_format(GREATER(clock_now(), writer->newest + 1), writer->name);
	TRY(write_claim(writer));
	TRY(list_claims(writer));
	note_slow_clock(writer);
	TRY(versions_clash(writer, clash));
	*clash |= claims_clash(writer, true);
	return NULL;
}

static struct error *check_unused(struct writer *writer)
{
	struct dataset *dataset = writer->dataset;
	SCOPED(strlist_release) struct strlist inside = { 0 };
	SCOPED(record_release) struct record outcome = { 0 };
	TRY(store_list_names(dataset->store, writer->name, &inside));
	TRY(outcome_read(dataset, writer->name, RECORD_HEADER, &outcome));
	bool claimed = !writer->claim && claims_have(&writer->claims, writer->name, CLAIM_ANY);
	if (!inside.count && !outcome.header && !claimed)
		return NULL;
	if (inside.count && (outcome.header ? record_is(outcome.header, "manifest") : !claimed))
		return error_new(ERR_CONFLICT, "%s already has a version %s", dataset->url,
				 writer->name);
	return error_hint(error_new(ERR_CONFLICT, "the name %s in %s is held by another writer",
				    writer->name, dataset->url),
			  "if that one has died, 'dsver prune %s --version %s --force' frees it",
			  dataset->url, writer->name);
}

static struct error *check_not_archived(struct writer *writer)
{
	SCOPED(strlist_release) struct strlist archives = { 0 };
	TRY(archive_list(writer->dataset, &archives));
	if (strlist_find(&archives, writer->name) < 0)
		return NULL;
	return error_new(ERR_CONFLICT, "%s already has a version %s, in an archive",
			 writer->dataset->url, writer->name);
}

static struct error *try_given_name(struct writer *writer, bool *clash)
{
	TRY(list_claims(writer));
	TRY(check_unused(writer));
	TRY(check_not_archived(writer));
	TRY(write_claim(writer));
	TRY(list_claims(writer));
	*clash = claims_clash(writer, false);
	return *clash ? NULL : check_unused(writer);
}

/*
 * A collector that we can see may have listed the claims before ours, and so knows nothing of the
 * objects that we are about to use. Without its claim it deletes nothing, and starts over.
 */
static struct error *cancel_collectors(struct writer *writer)
{
	TRY(store_remove_files(writer->dataset->store, &writer->claims.collectors));
	writer->state = WRITER_CLAIMED;
	return NULL;
}

struct error *writer_enter(struct writer *writer, enum claim_kind kind, const char *name)
{
	writer->kind = kind;
	if (name)
		name_format(name_time(name), writer->name);
	for (int64_t factor = 1;; factor = LESSER(2 * factor, LONGEST_BACK_OFF)) {
		int64_t began = clock_elapsed();
		bool clash = false;
		TRY(interrupt_check());
		TRY(name ? try_given_name(writer, &clash) : try_next_name(writer, &clash));
		if (!clash)
			return cancel_collectors(writer);
		TRY(writer_delete_claim(writer));
		TRY(clock_sleep(random_below((clock_elapsed() - began + 1) * factor + 1)));
		/* If the names run ahead of our clock, only a new listing gives a free one. */
		if (!name && writer->newest >= clock_now()) {
			int64_t newest = TIME_NONE;
			TRY(list_both(writer, &newest));
			note_name(writer, newest);
		}
	}
}
