#include "core/repair/shelves.h"

#include "base/report.h"
#include "core/dataset/recognize.h"
#include "core/layout/layout.h"
#include "core/read/archive.h"
#include "core/read/audit.h"
#include "core/repair/spool.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"
#include "core/version/search.h"

struct opened {
	struct lot lot;
	struct version version;
};

struct shelf {
	struct store *store;
	struct store_info info;
	struct dataset *dataset; /* NULL for a folder or a file */
	bool is_own, is_listed, has_listed_archives, has_unreadable;
	struct strlist unopened, archives; /* names, oldest first */
	json_t *seen; /* the names of the versions and pages that have been read */
	struct {
		struct opened **items;
		size_t count, capacity;
	} lots;
	struct opened *counterpart;
};

static void opened_free(struct opened *opened)
{
	content_drop(&opened->lot.content);
	free(opened->lot.sorted);
	free(opened->lot.was_unhashed);
	version_release(&opened->version);
	free(opened);
}

DEFINE_DROP(opened_drop, struct opened, opened_free)

static void shelf_empty(struct shelf *shelf)
{
	for (size_t i = 0; i < shelf->lots.count; i++)
		opened_free(shelf->lots.items[i]);
	shelf->lots.count = 0;
	strlist_release(&shelf->unopened);
	strlist_release(&shelf->archives);
	json_object_clear(shelf->seen);
	shelf->is_listed = shelf->has_listed_archives = shelf->has_unreadable = false;
}

struct error *look_past_loss(struct dataset *dataset, const char *name, struct version *out)
{
	SCOPED(record_release) struct record manifest = { 0 };
	TRY(version_look(dataset, name, (struct look){ RECORD_WHOLE, .thorough = true }, out));
	if (out->lost_payload)
		TRY(outcome_read(dataset, name, RECORD_WHOLE, &manifest));
	return record_is(manifest.header, "manifest") ? manifest_take(dataset, out, &manifest)
						      : NULL;
}

/* A version or page that cannot be read gives no spares, but does not end the search. */
static struct error *note_unreadable(struct shelf *shelf, struct error *err)
{
	if (!err)
		return NULL;
	shelf->has_unreadable = true;
	if (err->kind == ERR_DENIED || err->kind == ERR_UNSUPPORTED)
		report_warning("%s", err->message);
	return error_ignore(err, ERR_DAMAGED, ERR_NOT_FOUND, ERR_DENIED, ERR_UNSUPPORTED);
}

/* Versions share most pages, so each page goes into one lot only, unless `seen` is NULL. */
static struct error *list_version(struct shelf *shelf, struct version *version, json_t *seen)
{
	if (!version->pages.count)
		return note_unreadable(shelf, version_list_files(shelf->dataset, version));
	for (size_t i = 0; i < version->pages.count; i++) {
		const struct page *page = &version->pages.items[i];
		if (json_object_get(seen, page->at))
			continue;
		json_object_set_new_nocheck(seen, page->at, json_true());
		TRY(note_unreadable(shelf, page_read(shelf->dataset, page, &version->files)));
	}
	return NULL;
}

/* Gives NULL for a name that is no version. */
static struct error *open_version(struct shelf *shelf, const char *name, json_t *seen,
				  struct opened **out)
{
	SCOPED(opened_drop) struct opened *opened = NEW(struct opened);
	struct version *version = &opened->version;
	struct error *err = look_past_loss(shelf->dataset, name, version);
	if (err || !(version->manifest || version->state == VERSION_VISIBLE))
		return note_unreadable(shelf, err);
	TRY(list_version(shelf, version, seen));
	opened->lot = (struct lot){ layout_open(shelf->dataset, version), shelf->is_own };
	*out = TAKE(opened);
	return NULL;
}

static struct error *open_name(struct shelf *shelf, const char *name)
{
	struct opened *opened = NULL;
	if (json_object_get(shelf->seen, name))
		return NULL;
	TRY(open_version(shelf, name, shelf->seen, &opened));
	if (!opened)
		return NULL;
	json_object_set_new_nocheck(shelf->seen, name, json_true());
	ARRAY_PUSH(&shelf->lots, opened);
	return NULL;
}

static struct error *open_folder(struct shelf *shelf)
{
	SCOPED(opened_drop) struct opened *opened = NEW(struct opened);
	TRY(content_of_source(shelf->store, &shelf->info, (struct placement){ 0 },
			      (struct scan_review){ .takes_anything = true },
			      &opened->lot.content));
	filelist_sort(opened->lot.content->files);
	ARRAY_PUSH(&shelf->lots, TAKE(opened));
	return NULL;
}

static struct error *list_shelf(struct shelf *shelf)
{
	shelf->is_listed = true;
	return shelf->dataset ? audit_names(shelf->dataset, &shelf->unopened) : open_folder(shelf);
}

/* Opens versions, newest first, until the shelf has so many lots or no more. */
static struct error *fill_shelf(struct shelf *shelf, size_t count)
{
	if (shelf->lots.count < count && !shelf->is_listed)
		TRY(list_shelf(shelf));
	while (shelf->lots.count < count && shelf->unopened.count) {
		SCOPED(str_drop) char *name = shelf->unopened.items[--shelf->unopened.count];
		TRY(open_name(shelf, name));
	}
	return NULL;
}

static struct error *open_archive(struct shelf *shelf, const char *name)
{
	SCOPED(opened_drop) struct opened *opened = NEW(struct opened);
	TRY(error_ignore(archive_look(shelf->dataset, name, &opened->version), ERR_DAMAGED,
			 ERR_DENIED, ERR_UNSUPPORTED));
	if (!opened->version.archive)
		return NULL;
	opened->lot =
		(struct lot){ spool_archive(shelf->dataset, &opened->version), shelf->is_own };
	ARRAY_PUSH(&shelf->lots, TAKE(opened));
	return NULL;
}

/* Archives come last, as one file of theirs costs reading the whole. */
static struct error *add_archives(struct shelf *shelf, size_t count)
{
	if (shelf->lots.count >= count || !shelf->dataset)
		return NULL;
	if (!shelf->has_listed_archives)
		TRY(history_archives(shelf->dataset, &shelf->archives));
	shelf->has_listed_archives = true;
	while (shelf->lots.count < count && shelf->archives.count) {
		SCOPED(str_drop) char *name = shelf->archives.items[--shelf->archives.count];
		TRY(open_archive(shelf, name));
	}
	return NULL;
}

static struct error *give_lot(struct spares *spares, size_t number, struct lot **out)
{
	struct shelves *shelves = (struct shelves *)spares;
	*out = NULL;
	for (size_t i = 0; i < shelves->count; number -= shelves->items[i++].lots.count) {
		struct shelf *shelf = &shelves->items[i];
		if (shelf->dataset && number == shelf->lots.count &&
		    (!shelf->is_listed || shelf->unopened.count))
			TRY(open_name(shelf, shelves->version));
		TRY(fill_shelf(shelf, number + 1));
		TRY(add_archives(shelf, number + 1));
		if (number < shelf->lots.count) {
			*out = &shelf->lots.items[number]->lot;
			break;
		}
	}
	return NULL;
}

/* A writer has a claim until it has a manifest, so the claims are listed before the versions. */
static struct error *open_own(struct spares *spares, size_t *count, bool *complete)
{
	struct shelf *own = ((struct shelves *)spares)->items;
	SCOPED(claims_release) struct claims claims = { 0 };
	TRY(claims_list(own->dataset, &claims));
	TRY(list_shelf(own));
	TRY(fill_shelf(own, SIZE_MAX));
	*count = own->lots.count;
	*complete = !own->has_unreadable;
	for (size_t i = 0; i < claims.count; i++)
		*complete &= !(claims.items[i].kind & CLAIM_WRITERS);
	return NULL;
}

static struct dataset *give_dataset(struct spares *spares, size_t number)
{
	const struct shelves *shelves = (struct shelves *)spares;
	for (size_t i = 1; i < shelves->count; i++)
		if (shelves->items[i].dataset && !number--)
			return shelves->items[i].dataset;
	return NULL;
}

static struct error *counterpart_of(struct shelf *shelf, const char *name, struct content **out)
{
	if (!shelf->dataset) {
		TRY(fill_shelf(shelf, 1));
		*out = shelf->lots.items[0]->lot.content;
		return NULL;
	}
	if (shelf->counterpart && !str_equal(shelf->counterpart->version.name, name))
		opened_free(TAKE(shelf->counterpart));
	if (!shelf->counterpart)
		TRY(open_version(shelf, name, NULL, &shelf->counterpart));
	*out = shelf->counterpart ? shelf->counterpart->lot.content : NULL;
	return NULL;
}

static struct error *give_counterpart(struct spares *spares, size_t number, struct content **out)
{
	struct shelves *shelves = (struct shelves *)spares;
	for (size_t i = 1; i < shelves->count; i++) {
		TRY(counterpart_of(&shelves->items[i], shelves->version, out));
		if (*out && !number--)
			return NULL;
	}
	*out = NULL;
	return NULL;
}

void shelves_start(struct shelves *shelves, struct dataset *dataset)
{
	*shelves = (struct shelves){ { give_lot, open_own, give_dataset, give_counterpart } };
	ARRAY_PUSH(shelves, (struct shelf){ .dataset = dataset_clone(dataset),
					    .is_own = true,
					    .seen = json_object() });
}

struct error *shelves_add(struct shelves *shelves, struct store *source)
{
	struct shelf shelf = { 0 };
	bool is_dataset = false;
	TRY(store_find(source, "", &shelf.info));
	if (shelf.info.kind == STORE_DIR)
		TRY(dataset_is_at(source, "", &is_dataset));
	if (is_dataset)
		TRY(dataset_at(source, &shelf.dataset));
	shelf.store = store_child(source, "");
	shelf.seen = json_object();
	ARRAY_PUSH(shelves, shelf);
	return NULL;
}

void shelves_reset_own(struct shelves *shelves)
{
	shelf_empty(shelves->items);
}

void shelves_release(struct shelves *shelves)
{
	for (size_t i = 0; i < shelves->count; i++) {
		struct shelf *shelf = &shelves->items[i];
		shelf_empty(shelf);
		free(shelf->lots.items);
		opened_drop(&shelf->counterpart);
		json_decref(shelf->seen);
		dataset_drop(&shelf->dataset);
		store_drop(&shelf->store);
	}
	free(shelves->items);
}
