#include "core/pool/presence.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "core/pool/cache.h"

/* One batch of a listing takes about as long as asking for this many objects side by side. */
#define WORTH_A_BATCH 8
/* A listing that cannot seek shows the whole pool. */
#define WORTH_A_WHOLE_LISTING 64
#define BATCH 1000

struct search {
	const struct dataset *dataset;
	struct presence **wanted; /* sorted */
	size_t count;
	size_t reached; /* the listing has passed the names before this one */
};

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct presence *const *)a)->name, (*(struct presence *const *)b)->name);
}

static void note(const struct search *search, struct presence *presence,
		 const struct store_info *info, int64_t modified)
{
	*presence = (struct presence){ presence->name,
				       info->cold ? PRESENCE_OUT_OF_REACH : PRESENCE_THERE,
				       info->size, modified };
	if (!info->cold)
		object_cache_keep_size(search->dataset->cache, presence->name, info->size,
				       modified);
}

static struct error *note_listed(const char *name, const struct store_info *info, void *arg)
{
	struct search *search = arg;
	struct presence **found =
		bsearch(&(struct presence *){ &(struct presence){ name } }, search->wanted,
			search->count, sizeof(struct presence *), compare_names);
	while (search->reached < search->count &&
	       strcmp(search->wanted[search->reached]->name, name) <= 0)
		search->reached++;
	/* The time will be compared with one from store_stat(), which may have no fraction. */
	if (found && info->kind == STORE_FILE && !info->may_be_cold)
		note(search, *found, info, info->modified - info->modified % SECOND);
	return interrupt_check();
}

/*
 * Each batch starts at the next name that is wanted. Once a batch has brought few wanted names, the
 * pool is mostly other objects. Another batch then pays only for many objects of one writer.
 */
static struct error *list_batches(struct search *search)
{
	bool is_dense = true;
	while (search->reached + WORTH_A_BATCH < search->count) {
		size_t first = search->reached;
		const char *name = search->wanted[first]->name;
		if (!is_dense &&
		    !object_same_writer(name, search->wanted[first + WORTH_A_BATCH]->name)) {
			search->reached++;
			continue;
		}
		SCOPED(str_drop) char *before = str_format("%.*s", (int)strlen(name) - 1, name);
		struct store_query query = { before, BATCH, .details = true };
		TRY(store_list(keyring_store(search->dataset), OBJECTS_DIR, &query, note_listed,
			       search));
		if (!query.truncated)
			break;
		is_dense = search->reached >= first + WORTH_A_BATCH;
		search->reached = GREATER(search->reached, first + 1);
	}
	return NULL;
}

static struct error *ask(size_t index, void *arg)
{
	const struct search *search = arg;
	struct presence *presence = search->wanted[index];
	struct store_info info;
	if (presence->state)
		return NULL;
	TRY(interrupt_check());
	struct error *err = object_stat(search->dataset, presence->name, &info);
	if (!err)
		note(search, presence, &info, info.modified);
	else if (error_catch(&err, ERR_NOT_FOUND))
		presence->state = PRESENCE_MISSING;
	else if (error_catch(&err, ERR_DENIED))
		presence->state = PRESENCE_OUT_OF_REACH;
	return err;
}

struct error *presence_find(const struct dataset *dataset, struct presence *wanted[], size_t count)
{
	const struct store_traits *traits = store_traits(dataset->store);
	struct search search = { dataset, wanted };
	for (size_t i = 0; i < count; i++) {
		struct presence *presence = wanted[i];
		if (object_cache_size(dataset->cache, presence->name, &presence->size,
				      &presence->modified))
			presence->state = PRESENCE_THERE;
		else
			wanted[search.count++] = presence;
	}
	if (!traits->local && search.count > (traits->seeks ? 0 : WORTH_A_WHOLE_LISTING)) {
		qsort(wanted, search.count, sizeof(struct presence *), compare_names);
		/* DBFS times out on a large directory. What no listing shows is asked for. */
		TRY(error_ignore(list_batches(&search), ERR_TRANSIENT, ERR_DENIED));
	}
	return pool_for(search.count, traits->width, ask, &search);
}

struct token_listing {
	const char *prefix;
	struct strlist *names;
	bool seeks;
};

static struct error *note_of_token(const char *name, const struct store_info *info, void *arg)
{
	const struct token_listing *listing = arg;
	(void)info;
	if (str_after(name, listing->prefix))
		strlist_add(listing->names, name);
	else if (listing->seeks && strcmp(name, listing->prefix) > 0)
		return error_stop();
	return interrupt_check();
}

struct error *presence_list_token(const struct dataset *dataset, const char *token,
				  struct strlist *out)
{
	SCOPED(str_drop) char *prefix = str_format("%s.", token);
	return store_list(
		dataset->store, OBJECTS_DIR, &(struct store_query){ prefix }, note_of_token,
		&(struct token_listing){ prefix, out, store_traits(dataset->store)->seeks });
}
