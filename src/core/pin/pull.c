#include "core/pin/pull.h"

#include "core/content/digest.h"
#include "core/read/holdings.h"
#include "core/read/open.h"
#include "core/read/root.h"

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

static struct error *pinned_open(const struct lockfile *lock, const struct pin *pin,
				 struct pinned *out)
{
	TRY(places_find_dest(lock, pin->dest, &out->path));
	TRY(places_open_dataset(lock, pin, &out->dataset));
	out->dataset_id = store_canonical_url(out->dataset->store);
	out->place = (struct destination){ .name = out->path,
					   .dataset = out->dataset->store,
					   drop_stored,
					   out->dataset,
					   out->dataset_id,
					   pin->version,
					   .digest = pin->digest,
					   .location = out->dataset->url };
	return NULL;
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
	TRY(update((struct update_source){ pinned.dataset, &version,
					   .reads_all = pulling->options.reads_all },
		   &pinned.place, &pulling->pulled[index].result));
	pulling->pulled[index].done = true;
	return NULL;
}

struct error *pull(const struct lockfile *lock, const struct chosen_pins *pins,
		   struct pull_options options, struct pulled out[])
{
	/* A lock file that tries to leave its directory is not followed in any part. */
	for (size_t i = 0; i < pins->count; i++) {
		SCOPED(str_drop) char *path = NULL;
		TRY(places_find_dest(lock, pins->items[i]->dest, &path));
	}
	return pool_for_all(pins->count, ROOT_WIDTH, pull_one,
			    &(struct pulling){ lock, pins, options, out });
}

static bool holds_pin(const struct baseline *baseline, const struct pin *pin)
{
	char digest[DIGEST_SIZE];
	if (!str_equal(baseline->version, pin->version) || !baseline->listed ||
	    scope_is_partial(&baseline->scope))
		return false;
	digest_of(&baseline->files, digest);
	return str_equal(digest, pin->digest);
}

struct error *pull_status(const struct lockfile *lock, const struct pin *pin, struct status status)
{
	SCOPED(pinned_release) struct pinned pinned = { 0 };
	SCOPED(status_release) struct status own = status;
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(content_drop) struct content *content = NULL;
	TRY(pinned_open(lock, pin, &pinned));
	own.place = pinned.place;
	TRY(status_find(&own));
	if (holds_pin(&own.baseline, pin))
		return status_against_baseline(&own);
	TRY(resolve(pinned.dataset, &(struct selector){ pin->version }, RECORD_WHOLE, &version));
	TRY(content_of_version(pinned.dataset, &version, &content));
	return status_against(&own, content, version.name);
}
