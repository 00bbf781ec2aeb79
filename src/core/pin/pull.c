#include "core/pin/pull.h"

#include "base/path.h"
#include "base/report.h"
#include "core/read/holdings.h"
#include "core/read/open.h"
#include "core/read/root.h"

/* The topic of the note that lists the folders which a lock file has filled. */
#define DESTS "pinned folders"

struct pinned {
	char *path, *dataset_id;
	struct dataset *dataset;
	struct destination place;
};

static void pinned_release(struct pinned *pinned)
{
	free(pinned->path);
	free(pinned->dataset_id);
	dataset_drop(&pinned->dataset);
}

static struct error *drop_stored(void *dataset, struct filelist *files, const char *likely)
{
	return holdings_drop_stored(dataset, files, likely);
}

/* Does not open the dataset, since opening takes a walk if the dataset lies in the repository. */
static struct error *pinned_find(const struct lockfile *lock, const struct pin *pin,
				 struct pinned *out)
{
	TRY(places_find_dest(lock, pin->dest, &out->path));
	TRY(places_identify(lock, pin, &out->dataset_id));
	out->place = (struct destination){ .name = out->path,
					   .dataset_id = out->dataset_id,
					   pin->version,
					   pin->selection,
					   pin->digest };
	return NULL;
}

static struct error *pinned_open(const struct lockfile *lock, const struct pin *pin,
				 struct pinned *out)
{
	TRY(pinned_find(lock, pin, out));
	TRY(places_open_dataset(lock, pin, &out->dataset));
	out->place.dataset = out->dataset->store;
	out->place.drop_stored = drop_stored;
	out->place.arg = out->dataset;
	out->place.location = out->dataset->url;
	return NULL;
}

static void foresee(enum change change, const struct file *file, void *arg)
{
	struct pulled *pulled = arg;
	ARRAY_PUSH(pulled, (struct foreseen){ change, str_copy(file->path), file->is_dir });
}

void pulled_release(struct pulled *pulled)
{
	for (size_t i = 0; i < pulled->count; i++)
		free(pulled->items[i].path);
	free(pulled->items);
}

struct pulling {
	const struct lockfile *lock;
	const struct chosen_pins *pins;
	struct pull_options options;
	struct pulled *pulled;
};

static struct error *pull_one(size_t index, void *arg)
{
	const struct pulling *pulling = arg;
	const struct pin *pin = pulling->pins->items[index];
	SCOPED(pinned_release) struct pinned pinned = { 0 };
	SCOPED(version_release) struct version version = { 0 };
	TRY(pinned_open(pulling->lock, pin, &pinned));
	TRY(resolve(pinned.dataset, &(struct selector){ pin->version }, RECORD_WHOLE, &version));
	pinned.place.version = version.name;
	pinned.place.force = pulling->options.force;
	struct pulled *pulled = &pulling->pulled[index];
	bool dry_run = pulling->options.dry_run;
	struct error *err = update((struct update_source){ pinned.dataset, &version, NULL,
							   pulling->options.reads_all,
							   dry_run ? foresee : NULL, pulled },
				   &pinned.place, &pulled->result);
	if (!dry_run)
		lookup_remember(pulling->lock, pin, pinned.path);
	pulled->done = !err;
	return err;
}

/* Warns of each folder that has lost its pin since the last call that `remembers`. */
static void mention_unpinned(const struct lockfile *lock, bool remembers)
{
	SCOPED(str_drop) char *path = path_join(lock->dir, path_base(lock->path));
	SCOPED(note_release) struct note note = { 0 };
	struct note_name name = { path, DESTS };
	bool is_known = note_read(name, &note);
	for (const char *dest; is_known && *(dest = note_take_text(&note));)
		if (!lockfile_find(lock, dest) && path_exists(lock->dir, dest))
			report_warning("%s is no longer pinned in %s; its files stay until you "
				       "delete them",
				       dest, path_base(path));
	if (!remembers)
		return;
	struct new_note *dests = note_begin(name);
	for (size_t i = 0; i < lock->count; i++)
		if (path_exists(lock->dir, lock->items[i].dest))
			note_put_text(dests, lock->items[i].dest);
	note_put_text(dests, "");
	error_free(note_finish(dests));
}

struct error *pull(const struct lockfile *lock, const struct chosen_pins *pins,
		   struct pull_options options, struct pulled out[])
{
	/* If any DEST leads out of the lock file's directory, no pin is pulled. */
	for (size_t i = 0; i < pins->count; i++) {
		SCOPED(str_drop) char *path = NULL;
		TRY(places_find_dest(lock, pins->items[i]->dest, &path));
	}
	struct error *err = pool_for_all(pins->count, ROOT_WIDTH, pull_one,
					 &(struct pulling){ lock, pins, options, out });
	mention_unpinned(lock, !options.dry_run);
	return err;
}

/* The baseline in `hints` may know the hashes of a version that has no checksums. */
static struct error *open_files(const struct lockfile *lock, const struct pin *pin,
				const struct baseline *hints, struct pinned_files *out)
{
	SCOPED(scope_release) struct scope scope = { 0 };
	struct version *version = &out->version;
	scope_set(&scope, &pin->selection);
	TRY(places_open_dataset(lock, pin, &out->dataset));
	TRY(resolve(out->dataset, &(struct selector){ pin->version }, RECORD_WHOLE, version));
	scope_want_pages(&scope, &version->pages);
	TRY(version_list_wanted(out->dataset, version));
	out->content = content_of_listed(out->dataset, version);
	scope_narrow(&scope, out->content);
	struct filelist *files = out->content->files;
	baseline_lend_hashes(hints, version->name, files);
	TRY(content_hash_all(out->content));
	return digest_check(files, pin->digest, out->content->label);
}

struct error *pinned_files_open(const struct lockfile *lock, const struct pin *pin,
				struct pinned_files *out)
{
	return open_files(lock, pin, &(struct baseline){ 0 }, out);
}

void pinned_files_release(struct pinned_files *files)
{
	content_drop(&files->content);
	version_release(&files->version);
	dataset_drop(&files->dataset);
}

static bool holds_pin(const struct baseline *baseline, const struct pin *pin)
{
	char digest[DIGEST_SIZE];
	if (!str_equal(baseline->version, pin->version) || !baseline->listed)
		return false;
	digest_of(&baseline->files, digest);
	return str_equal(digest, pin->digest);
}

struct error *pull_status(const struct lockfile *lock, const struct pin *pin, struct status status)
{
	SCOPED(pinned_release) struct pinned pinned = { 0 };
	SCOPED(status_release) struct status own = status;
	SCOPED(pinned_files_release) struct pinned_files files = { 0 };
	TRY(pinned_find(lock, pin, &pinned));
	own.place = pinned.place;
	TRY(status_find(&own));
	if (holds_pin(&own.baseline, pin))
		return status_against_baseline(&own);
	TRY(open_files(lock, pin, &own.baseline, &files));
	return status_against(&own, files.content, files.version.name);
}
