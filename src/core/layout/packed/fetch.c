#include "core/layout/packed/fetch.h"

#include "base/interrupt.h"
#include "base/pool.h"
#include "core/pool/damage.h"

/* Reading through a gap of this size costs about as much as another request. */
#define GAP_ON_DISK (16 * KIB)
#define GAP_ON_NETWORK (256 * KIB)
/* Edits of small files leave many narrow gaps, each far cheaper than a request. */
#define NARROW_GAP (32 * KIB)
#define MOST_IN_NARROW_GAPS (4 * MIB)
#define REQUESTS_AT_ONCE 24
#define TINY_REQUEST (2 * KIB)
#define MOST_TINY_REQUESTS (2 * REQUESTS_AT_ONCE)

struct fetch_request {
	struct range range;
	size_t first, count;	 /* the sorted items that it serves */
	struct hoarded *hoarded; /* if the bytes come from the hoard */
	struct buffer bytes;
};

struct running {
	struct fetch *fetch;
	const struct dataset *dataset;
	struct fetched **sorted;
};

size_t fetch_add(struct fetch *fetch, const struct range *range)
{
	ARRAY_PUSH(fetch, (struct fetched){ *range });
	return fetch->count - 1;
}

struct fetched_extent fetch_add_extent(struct fetch *fetch, const struct extent *extent)
{
	size_t frames = fetch_add(fetch, &extent->frames);
	return (struct fetched_extent){ frames, extent->anchor.length
							? fetch_add(fetch, &extent->anchor)
							: 0 };
}

static int compare_items(const void *a, const void *b)
{
	const struct range *one = &(*(struct fetched *const *)a)->range,
			   *other = &(*(struct fetched *const *)b)->range;
	int order = strcmp(one->object, other->object);
	return order ? order : (one->offset > other->offset) - (one->offset < other->offset);
}

/* How many bytes of gaps may still be read. This keeps most of what is read useful. */
struct allowance {
	size_t widest_gap, for_any, for_narrow;
};

static bool extend(struct range *request, const struct range *next, struct allowance *allowance)
{
	size_t end = range_end(request);
	size_t gap = next->offset > end ? next->offset - end : 0;
	size_t length = GREATER(end, range_end(next)) - request->offset;
	size_t *left = gap <= LESSER(NARROW_GAP, allowance->for_narrow) ? &allowance->for_narrow
									: &allowance->for_any;
	if (!str_equal(request->object, next->object) ||
	    gap > LESSER(allowance->widest_gap, *left) || length > STORE_MAX_RANGE)
		return false;
	*left -= gap;
	request->length = (uint32_t)length;
	return true;
}

static void drop_tiny_requests(struct running *running)
{
	struct fetch *fetch = running->fetch;
	size_t kept = 0, tiny = 0;
	for (size_t i = 0; i < fetch->requests.count; i++) {
		struct fetch_request request = fetch->requests.items[i];
		size_t wanted = 0;
		for (size_t j = 0; j < request.count; j++)
			wanted += running->sorted[request.first + j]->range.length;
		if (wanted >= TINY_REQUEST || tiny++ < MOST_TINY_REQUESTS)
			fetch->requests.items[kept++] = request;
		else
			for (size_t j = 0; j < request.count; j++)
				running->sorted[request.first + j]->problem =
					"is not worth a request";
	}
	fetch->requests.count = kept;
}

static void plan(struct running *running)
{
	struct fetch *fetch = running->fetch;
	struct allowance allowance = { GAP_ON_DISK, GAP_ON_DISK };
	if (!store_traits(running->dataset->store)->local)
		allowance = (struct allowance){ GAP_ON_NETWORK, GAP_ON_NETWORK };
	for (size_t i = 0; i < fetch->count; i++) {
		running->sorted[i] = &fetch->items[i];
		allowance.for_any += fetch->items[i].range.length / 2;
	}
	allowance.for_narrow =
		LESSER(4 * (allowance.for_any - allowance.widest_gap), MOST_IN_NARROW_GAPS);
	qsort(running->sorted, fetch->count, sizeof(struct fetched *), compare_items);

	for (size_t i = 0; i < fetch->count; i++) {
		const struct range *range = &running->sorted[i]->range;
		struct hoarded *hoarded = hoard_find(fetch->hoard, range);
		struct fetch_request *last =
			i ? &fetch->requests.items[fetch->requests.count - 1] : NULL;
		if (!last || last->hoarded != hoarded ||
		    (!hoarded && !extend(&last->range, range, &allowance)))
			ARRAY_PUSH(&fetch->requests,
				   (struct fetch_request){ *range, i, .hoarded = hoarded });
		fetch->requests.items[fetch->requests.count - 1].count++;
	}
	if (fetch->is_thrifty)
		drop_tiny_requests(running);
	for (size_t i = 0; i < LESSER(fetch->requests.count, COUNT_OF(fetch->spare)); i++) {
		fetch->requests.items[i].bytes = fetch->spare[i];
		fetch->spare[i] = (struct buffer){ 0 };
	}
}

static struct error *send_request(size_t index, void *arg)
{
	const struct running *running = arg;
	struct fetch_request *request = &running->fetch->requests.items[index];
	struct range *range = &request->range;
	struct span bytes = { 0 };
	TRY(interrupt_check());
	struct error *err =
		request->hoarded ? hoarded_read(request->hoarded, running->dataset, range, &bytes)
				 : (running->fetch->keeps ? object_read_to_keep : object_read)(
					   running->dataset, range->object, range->offset,
					   range->length, &request->bytes);
	/* The pieces that a cipher refuses need not spoil the other ranges of the request. */
	struct hole hole = { 0 };
	bool is_damaged = error_catch(&err, ERR_DAMAGED);
	if (is_damaged)
		err = object_read_around(running->dataset, range->object, range->offset,
					 range->length, &request->bytes, &hole);
	if (!request->hoarded || is_damaged)
		bytes = buffer_span(&request->bytes);
	bool missing = error_catch(&err, ERR_NOT_FOUND);
	TRY(err);
	for (size_t i = 0; i < request->count; i++) {
		struct fetched *item = running->sorted[request->first + i];
		size_t start = item->range.offset - range->offset;
		if (missing || start + item->range.length > bytes.size)
			item->problem = missing ? "is missing" : "is cut short";
		else if (item->range.offset < hole.to && hole.from < range_end(&item->range))
			item->problem = "is not as it was encrypted";
		else
			item->bytes = (struct span){ (const char *)bytes.data + start,
						     item->range.length };
	}
	return NULL;
}

struct error *fetch_run(struct fetch *fetch, const struct dataset *dataset)
{
	if (!fetch->count)
		return NULL;
	SCOPED(memory_drop)
	struct fetched **sorted = memory_zeroed(fetch->count, sizeof(struct fetched *));
	struct running running = { fetch, dataset, sorted };
	plan(&running);
	return pool_for(fetch->requests.count,
			store_traits(dataset->store)->local ? 1 : REQUESTS_AT_ONCE, send_request,
			&running);
}

void fetch_clear(struct fetch *fetch)
{
	for (size_t i = 0; i < fetch->requests.count; i++) {
		struct buffer *bytes = &fetch->requests.items[i].bytes;
		buffer_clear(bytes);
		if (i < COUNT_OF(fetch->spare))
			fetch->spare[i] = *bytes;
		else
			buffer_release(bytes);
	}
	fetch->count = fetch->requests.count = 0;
}

void fetch_release(struct fetch *fetch)
{
	fetch_clear(fetch);
	for (size_t i = 0; i < COUNT_OF(fetch->spare); i++)
		buffer_release(&fetch->spare[i]);
	free(fetch->items);
	free(fetch->requests.items);
}

const struct fetched *fetch_decode(const struct fetch *fetch, struct fetched_extent extent,
				   struct codec *codec, struct buffer *scratch, char *out,
				   size_t size)
{
	const struct fetched *frames = &fetch->items[extent.frames];
	const struct fetched *anchor = extent.anchor ? &fetch->items[extent.anchor] : NULL;
	if (anchor && (anchor->problem || !codec_decode_anchor(codec, anchor->bytes, scratch)))
		return anchor;
	struct span prefix = { scratch->data, anchor ? scratch->size : 0 };
	return !frames->problem && codec_decode(codec, frames->bytes, prefix, out, size) ? NULL
											 : frames;
}

struct error *fetch_report_damage(const struct content *content, const struct file *file,
				  const char *object, const char *how)
{
	if (object)
		damage_record_object(content->dataset, version_witness(content->version), object);
	return error_new(ERR_DAMAGED, "%s%s%s is damaged: %s", file->path,
			 *file->path ? " in " : "", content->label, how);
}
