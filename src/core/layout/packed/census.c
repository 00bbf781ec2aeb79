#include "core/layout/packed/census.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/layout/packed/cutter.h"

/* A pack whose wanted bytes end this early is read whole, which spares later requests. */
#define TINY_END (64 * KIB)
#define TINY_SIZE (256 * KIB)
#define MOST_TINY 24
#define WHOLE_PACKS_AT_ONCE 6

struct counted_range {
	struct spot spot;
	uint32_t size;
};

void census_release(struct census *census)
{
	for (size_t i = 0; i < census->count; i++)
		toc_release(&census->items[i].toc);
	free(census->items);
	names_release(&census->names);
	free(census->ranges.items);
	*census = (struct census){ 0 };
}

struct pack *census_add_pack(struct census *census, const char *name)
{
	uint32_t number = names_add(&census->names, name);
	if (number == census->count)
		ARRAY_PUSH(census,
			   (struct pack){ NULL, WITHHELD_FROM_ALL,
					  .presence = { census->names.list.items[number] } });
	return &census->items[number];
}

struct spot census_add(struct census *census, const struct base *base, const struct file *file,
		       const struct range *range, uint64_t size)
{
	if (!range->length)
		return (struct spot){ NO_PACK };
	struct pack *pack = census_add_pack(census, range->object);
	if (!pack->base)
		pack->base = base;
	const struct page *page = pages_find(&base->content->version->pages, file->path);
	pack->withheld &= file->withheld;
	pack->end = GREATER(pack->end, range_end(range));
	pack->pages += base == pack->base && page != pack->last_page;
	pack->last_page = page;
	struct spot spot = { (uint32_t)(pack - census->items), range->offset, range->length };
	ARRAY_PUSH(&census->ranges, (struct counted_range){ spot, (uint32_t)size });
	return spot;
}

static int compare_ranges(const void *a, const void *b)
{
	const struct spot *one = a, *other = b;
	if (one->pack != other->pack)
		return one->pack < other->pack ? -1 : 1;
	return (one->offset > other->offset) - (one->offset < other->offset);
}

/*
 * Only the table knows how many chunks a range has. This guesses the most, so that no pack seems
 * emptier than it is.
 */
void census_weigh(struct census *census)
{
	ARRAY_SORT(&census->ranges, compare_ranges);
	for (size_t i = 0, counted = 0; i < census->ranges.count; i++) {
		const struct counted_range *range = &census->ranges.items[i];
		struct pack *pack = &census->items[range->spot.pack];
		if (!pack->wanted) {
			pack->wanted = toc_size(0) + toc_label_size(pack->presence.name);
			counted = 0;
		}
		size_t end = range->spot.offset + range->spot.length;
		if (end <= counted)
			continue;
		pack->wanted += end - GREATER(counted, range->spot.offset) +
				toc_size(1 + range->size / SMALLEST_CHUNK) - toc_size(0);
		counted = end;
	}
	free(TAKE(census->ranges.items));
	census->ranges.count = census->ranges.capacity = 0;
}

struct selection {
	struct pack **items;
	size_t count, capacity;
	const struct dataset *dataset;
};

static void selection_release(struct selection *selection)
{
	free(selection->items);
}

/* A pack that is missing, cold or forbidden is no reason to fail: its bytes are stored anew. */
static struct error *note_failure(struct pack *pack, struct error *err)
{
	if (error_catch(&err, ERR_NOT_FOUND) || error_catch(&err, ERR_DAMAGED))
		pack->damaged = true;
	else if (error_catch_cold(&err) || error_catch(&err, ERR_DENIED))
		pack->presence.state = PRESENCE_OUT_OF_REACH;
	return err;
}

static struct error *read_tiny(size_t index, void *arg)
{
	const struct selection *tiny = arg;
	struct pack *pack = tiny->items[index];
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	TRY(interrupt_check());
	struct error *err =
		object_read_to_keep(tiny->dataset, pack->presence.name, 0, TINY_SIZE, &bytes);
	pack->in_doubt |= !err && bytes.size < TINY_SIZE;
	return err ? note_failure(pack, err)
		   : presence_find(tiny->dataset, (struct presence *[]){ &pack->presence }, 1);
}

static struct error *read_all_tiny(void *arg)
{
	const struct selection *tiny = arg;
	return pool_for(tiny->count, MOST_TINY, read_tiny, arg);
}

/* A pack is older than its base, so a later time means that somebody has written to it. */
static struct error *doubt_newer(struct census *census, const struct selection *packs)
{
	const struct base *base = NULL;
	int64_t trusted_until = 0;
	for (size_t i = 0; i < packs->count; i++) {
		struct pack *pack = packs->items[i];
		if (!pack->base || !pack->presence.modified)
			continue;
		/* A merge would otherwise read the packs of all the merges before it, each time. */
		if (pack->base != base)
			TRY((pack->base->kept ? version_find_written : version_find_checked)(
				census->dataset, pack->base->content->version, &trusted_until));
		base = pack->base;
		pack->in_doubt |= pack->presence.modified > trusted_until;
	}
	return NULL;
}

static struct error *find_all(const struct selection *packs)
{
	SCOPED(memory_drop)
	struct presence **wanted = memory_zeroed(packs->count, sizeof(struct presence *));
	for (size_t i = 0; i < packs->count; i++)
		wanted[i] = &packs->items[i]->presence;
	return presence_find(packs->dataset, wanted, packs->count);
}

struct error *census_look(struct census *census)
{
	SCOPED(selection_release) struct selection all = { .dataset = census->dataset };
	SCOPED(selection_release) struct selection tiny = all, others = all;
	for (struct pack *pack = census->items; pack && pack < census->items + census->count;
	     pack++) {
		if (!pack->is_asked_for || pack->presence.state || pack->damaged)
			continue;
		if (pack->base &&
		    damage_covers_object(pack->base->content->shunned, pack->presence.name)) {
			pack->presence.state = PRESENCE_OUT_OF_REACH;
			continue;
		}
		ARRAY_PUSH(&all, pack);
		bool is_tiny = census->dataset->cache && pack->base && pack->end <= TINY_END;
		ARRAY_PUSH(is_tiny ? &tiny : &others, pack);
	}
	bool lists_all = tiny.count > MOST_TINY;
	struct async reading = { 0 };
	if (tiny.count && !lists_all)
		async_start(&reading, read_all_tiny, &tiny);
	struct error *err = find_all(lists_all ? &all : &others);
	TRY(error_first(err, async_wait(&reading)));
	for (size_t i = 0; i < all.count; i++) {
		struct pack *pack = all.items[i];
		pack->damaged |= pack->presence.state == PRESENCE_MISSING ||
				 (pack_is_fit(pack) && (pack->presence.size < pack->end ||
							pack->presence.size > MAX_PACK_SIZE));
	}
	return doubt_newer(census, &all);
}

static struct error *judge(struct pack *pack, struct toc *toc, struct error *err)
{
	TRY(note_failure(pack, err));
	enum toc_label label = toc_check_label(toc, pack->presence.name);
	pack->labelled = label == TOC_OWN_LABEL;
	pack->damaged |= pack_is_fit(pack) && (!toc->count || label == TOC_OTHER_LABEL);
	if (!pack_is_fit(pack))
		toc_release(toc);
	return NULL;
}

struct error *census_read_whole(const struct dataset *dataset, struct pack *pack,
				struct buffer *bytes, struct toc *toc)
{
	TRY(interrupt_check());
	return judge(pack, toc,
		     toc_read_whole(dataset, pack->presence.name, pack->presence.size, bytes, toc));
}

static struct error *read_pack(size_t index, void *arg)
{
	const struct selection *packs = arg;
	struct pack *pack = packs->items[index];
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	pack->is_read = true;
	if (pack->in_doubt)
		return census_read_whole(packs->dataset, pack, &bytes, &pack->toc);
	TRY(interrupt_check());
	return judge(
		pack, &pack->toc,
		toc_read(packs->dataset, pack->presence.name, pack->presence.size, &pack->toc));
}

struct error *census_read(struct census *census)
{
	SCOPED(selection_release) struct selection light = { .dataset = census->dataset };
	SCOPED(selection_release) struct selection heavy = light;
	for (struct pack *pack = census->items; pack && pack < census->items + census->count;
	     pack++)
		if (pack->is_asked_for && pack_is_fit(pack) && !pack->is_read)
			ARRAY_PUSH(pack->in_doubt && pack->presence.size > MIB ? &heavy : &light,
				   pack);
	TRY(pool_for(light.count, store_traits(census->dataset->store)->width, read_pack, &light));
	return pool_for(heavy.count, pool_busy_width(WHOLE_PACKS_AT_ONCE, false), read_pack,
			&heavy);
}

bool census_report(const struct census *census, const struct base *base)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	for (size_t i = 0; i < census->count; i++)
		if (census->items[i].damaged && census->items[i].base == base)
			strlist_take(&keys, object_key(census->items[i].presence.name));
	damage_record(census->dataset, version_witness(base->content->version), &keys);
	if (keys.count)
		report_warning(
			"%zu of the packs of %s cannot be used, so this version stores "
			"their bytes anew; 'dsver verify --all --repair' mends the older ones",
			keys.count, base->content->label);
	return keys.count > 0;
}
