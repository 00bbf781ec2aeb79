#include "core/mount/stretch.h"

#include "core/read/open.h"

/* For the stretches that nobody uses. A few stay however large, or each call would load them. */
#define IDLE_BYTES (32 * MIB)
#define MOST_IDLE 512
#define FEWEST_IDLE 4

struct kept {
	struct stretch stretch;
	struct stretches *all;
	uint64_t key, last_use;
	size_t users, bytes;
	bool is_loaded;
};

struct stretches {
	struct reading *reading;
	pthread_mutex_t lock;
	pthread_cond_t loaded;
	struct kept **items;
	size_t count, capacity;
	size_t idle, idle_bytes;
	uint64_t uses;
};

struct stretches *stretches_new(struct reading *reading)
{
	struct stretches *all = NEW(struct stretches);
	all->reading = reading;
	pthread_mutex_init(&all->lock, NULL);
	pthread_cond_init(&all->loaded, NULL);
	return all;
}

static void kept_free(struct kept *kept)
{
	if (kept->stretch.content)
		reading_forget(kept->all->reading, kept->stretch.content);
	content_drop(&kept->stretch.content);
	version_release(&kept->stretch.version);
	free(kept->stretch.starts);
	free(kept);
}

void stretches_free(struct stretches *all)
{
	for (size_t i = 0; i < all->count; i++)
		kept_free(all->items[i]);
	pthread_cond_destroy(&all->loaded);
	pthread_mutex_destroy(&all->lock);
	free(all->items);
	free(all);
}

static struct kept **find(const struct stretches *all, uint64_t key)
{
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->key == key)
			return &all->items[i];
	return NULL;
}

static struct kept *take_out(struct stretches *all, struct kept **place)
{
	struct kept *kept = *place;
	*place = all->items[--all->count];
	return kept;
}

static size_t length_of(const char *text)
{
	return text ? strlen(text) : 0;
}

static size_t bytes_of(const struct version *version)
{
	size_t bytes = version->files.capacity * sizeof(struct file);
	EACH_FILE (file, &version->files)
		bytes += strlen(file->path) + length_of(file->stamp) + length_of(file->at.text);
	for (size_t i = 0; i < version->pages.count; i++)
		bytes += sizeof(struct page) + strlen(version->pages.items[i].first) +
			 strlen(version->pages.items[i].at);
	return bytes;
}

static struct error *load(struct kept *kept, struct stretch_order order)
{
	struct stretch *stretch = &kept->stretch;
	const struct pages *pages = &stretch->version.pages;
	TRY(order.load(order.arg, &stretch->version));
	kept->bytes = bytes_of(&stretch->version);
	if (stretch->version.listed) {
		stretch->content = content_of_listed(order.dataset, &stretch->version);
		return NULL;
	}
	stretch->starts = memory_zeroed(pages->count + 1, sizeof(size_t));
	for (size_t i = 0; i < pages->count; i++)
		stretch->starts[i + 1] = stretch->starts[i] + (size_t)pages->items[i].entries;
	return NULL;
}

/* Gives a stretch that is loaded, or a new one that the caller has to load. */
static struct kept *enter(struct stretches *all, uint64_t key)
{
	struct kept **place;
	pthread_mutex_lock(&all->lock);
	while ((place = find(all, key)) && !(*place)->is_loaded)
		pthread_cond_wait(&all->loaded, &all->lock);
	struct kept *kept = place ? *place : NEW(struct kept);
	if (!place) {
		*kept = (struct kept){ .all = all, key };
		ARRAY_PUSH(all, kept);
	} else if (!kept->users) {
		all->idle--;
		all->idle_bytes -= kept->bytes;
	}
	kept->users++;
	pthread_mutex_unlock(&all->lock);
	return kept;
}

struct error *stretch_take(struct stretches *all, struct stretch_order order, struct stretch **out)
{
	struct kept *kept = enter(all, order.key);
	struct error *err = NULL;
	if (!kept->is_loaded) {
		err = load(kept, order);
		pthread_mutex_lock(&all->lock);
		kept->is_loaded = true;
		if (err)
			take_out(all, find(all, order.key));
		pthread_cond_broadcast(&all->loaded);
		pthread_mutex_unlock(&all->lock);
	}
	if (err)
		kept_free(kept);
	else
		*out = &kept->stretch;
	return err;
}

bool stretch_is_there(struct stretches *all, uint64_t key)
{
	pthread_mutex_lock(&all->lock);
	bool found = find(all, key) != NULL;
	pthread_mutex_unlock(&all->lock);
	return found;
}

/* Takes out the stretch that has been idle the longest, if the budget calls for that. */
static struct kept *take_surplus(struct stretches *all)
{
	struct kept **oldest = NULL, *kept = NULL;
	pthread_mutex_lock(&all->lock);
	bool is_over = all->idle > (all->idle_bytes > IDLE_BYTES ? FEWEST_IDLE : MOST_IDLE);
	for (size_t i = 0; is_over && i < all->count; i++)
		if (!all->items[i]->users &&
		    (!oldest || all->items[i]->last_use < (*oldest)->last_use))
			oldest = &all->items[i];
	if (oldest) {
		kept = take_out(all, oldest);
		all->idle--;
		all->idle_bytes -= kept->bytes;
	}
	pthread_mutex_unlock(&all->lock);
	return kept;
}

void stretch_leave(struct stretch *stretch)
{
	struct kept *kept = (struct kept *)stretch;
	struct stretches *all = kept->all;
	pthread_mutex_lock(&all->lock);
	kept->last_use = ++all->uses;
	if (!--kept->users) {
		all->idle++;
		all->idle_bytes += kept->bytes;
	}
	pthread_mutex_unlock(&all->lock);
	while ((kept = take_surplus(all)))
		kept_free(kept);
}

struct opened stretch_open(struct stretch *stretch, const struct file *file)
{
	struct reading *reading = ((struct kept *)stretch)->all->reading;
	return (struct opened){ stretch, reading_open(reading, stretch->content, file) };
}
