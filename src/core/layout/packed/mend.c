/*
 * Mending packs. A source's packs need not resemble ours, so a lost range is made anew from the
 * bytes of a file that uses it. Only a whole file has a checksum in a manifest. So the file is
 * hashed from its sound extents and the fetched bytes, and only then do the new frames count.
 */
#include "base/interrupt.h"
#include "base/report.h"
#include "core/layout/packed/anchor.h"
#include "core/layout/packed/locate.h"
#include "core/layout/packed/packed.h"
#include "core/layout/packed/refit.h"
#include "core/layout/packed/workshop.h"
#include "core/layout/patch.h"

/* Lost files up to this size are fetched together, into memory. */
#define SMALL_FILE (256 * KIB)

/* A file of any version that needs a damaged pack. */
struct patient {
	const struct file *file;
	bool is_suspect; /* it has failed its check, even if all its frames decode */
	bool is_proven;	 /* it has been hashed, and was right */
	bool is_settled;
	struct spare pick;
	struct buffer picked; /* all the bytes of that spare, or none */
};

struct ward {
	struct workshop shop;
	struct patient *items;
	size_t count, capacity;
	struct buffer bytes, fetched, frames, anchor;

	/* The new frames of one file, which wait in a scratch file until its hash is known. */
	struct scratch *waiting;
	uint64_t waiting_size;
	struct {
		struct range *items;
		size_t count, capacity;
	} ranges;
};

static void ward_release(struct ward *ward)
{
	workshop_release(&ward->shop);
	for (size_t i = 0; i < ward->count; i++)
		buffer_release(&ward->items[i].picked);
	free(ward->items);
	buffer_release(&ward->bytes);
	buffer_release(&ward->fetched);
	buffer_release(&ward->frames);
	buffer_release(&ward->anchor);
	scratch_drop(&ward->waiting);
	free(ward->ranges.items);
}

/* One pass over a patient's extents. */
struct visit {
	struct ward *ward;
	struct patient *patient;
	const struct spare *spare; /* NULL while the patient is only looked at */
	bool distrusts;		   /* fetch all that lies in a wreck, even if it decodes */
	struct hasher *hasher;
	bool is_involved, has_loss, has_foreign, lacks_anchor, has_misfit;
	uint64_t lost; /* bytes of the file */
};

static struct error *visit_extents(struct visit *visit, extent_fn *step)
{
	return extents_each(visit->ward->shop.mending->dataset, visit->patient->file, step, visit);
}

static struct error *note_extent(const struct extent *extent, uint64_t offset, void *arg)
{
	struct visit *visit = arg;
	(void)offset;
	visit->is_involved |= workshop_note(&visit->ward->shop, extent, visit->patient->file);
	return NULL;
}

static struct error *admit(struct ward *ward, const struct file *file, bool is_suspect,
			   json_t *seen)
{
	const char *row = address_as(file->at, ADDRESS_EXTENTS);
	if (!row || json_object_get(seen, row))
		return NULL;
	struct patient patient = { file, is_suspect };
	struct visit visit = { ward, &patient };
	struct error *err = visit_extents(&visit, note_extent);
	ward->shop.knows_all_uses &= !err;
	if (visit.is_involved || err)
		json_object_set_new_nocheck(seen, row, json_true());
	if (visit.is_involved && !err)
		ARRAY_PUSH(ward, patient);
	return error_ignore(err, ERR_DAMAGED);
}

static struct error *admit_all(struct ward *ward, const struct subset *damaged)
{
	struct mending *mending = ward->shop.mending;
	json_auto_t *seen = json_object();
	size_t lots;
	TRY(mending->spares->open_own(mending->spares, &lots, &ward->shop.knows_all_uses));
	EACH_FILE (file, &mending->version->files)
		TRY(admit(ward, file, subset_has(damaged, file), seen));
	for (size_t i = 0; i < lots; i++) {
		struct lot *lot;
		TRY(mending->spares->lot(mending->spares, i, &lot));
		EACH_FILE (file, lot->content->files)
			TRY(admit(ward, file, false, seen));
	}
	return workshop_assess(&ward->shop);
}

static struct error *read_anchor(struct ward *ward, const struct extent *extent)
{
	return workshop_decode(&ward->shop, &(struct extent){ extent->anchor }, &ward->anchor);
}

static struct error *examine_extent(const struct extent *extent, uint64_t offset, void *arg)
{
	struct visit *visit = arg;
	struct ward *ward = visit->ward;
	const struct wreck *own = workshop_find(&ward->shop, extent->frames.object),
			   *anchors = workshop_find(&ward->shop, extent->anchor.object);
	(void)offset;
	if (!own && !anchors)
		return NULL;
	visit->has_foreign |= (own && own->is_foreign) || (anchors && anchors->is_foreign);
	TRY(workshop_decode(&ward->shop, extent, &ward->bytes));
	visit->has_loss |= !ward->bytes.size;
	visit->lost += ward->bytes.size ? 0 : extent->size;
	if (ward->bytes.size || !extent->anchor.length)
		return NULL;
	TRY(read_anchor(ward, extent));
	visit->lacks_anchor |= !ward->anchor.size;
	return NULL;
}

/* Has the frames in `ward->frames` wait for the file's hash. */
static struct error *keep_waiting(struct ward *ward, struct range range)
{
	TRY(scratch_write(ward->waiting, ward->waiting_size, buffer_span(&ward->frames)));
	ward->waiting_size += range.length;
	ARRAY_PUSH(&ward->ranges, range);
	return NULL;
}

static struct error *apply_waiting(struct ward *ward)
{
	for (uint64_t i = 0, at = 0; i < ward->ranges.count; at += ward->ranges.items[i++].length) {
		buffer_clear(&ward->frames);
		TRY(scratch_read(ward->waiting, at, ward->ranges.items[i].length, &ward->frames));
		TRY(workshop_write(&ward->shop, &ward->ranges.items[i], ward->frames.data));
	}
	return NULL;
}

/* The old table says where each frame lay, and which are still sound. Those stay as they are. */
static bool refit_by_table(struct workshop *shop, const struct wreck *wreck,
			   const struct range *range, struct span data, struct buffer *out)
{
	size_t taken = 0;
	while (out->size < range->length) {
		const struct toc_entry *entry =
			wreck_entry_at(wreck, range->offset + (uint32_t)out->size);
		if (!entry || entry->length > range->length - out->size ||
		    entry->size > data.size - taken)
			return false;
		struct span old = { shop->frames.data + out->size, entry->length },
			    chunk = { (const char *)data.data + taken, entry->size };
		if (toc_checksum(old) == entry->checksum)
			buffer_add(out, old.data, old.size);
		else if (!refit_frame(&shop->codec, usual_coding(entry->width), chunk,
				      (struct span){ 0 }, entry->length, out))
			return false;
		taken += entry->size;
	}
	return taken == data.size;
}

static bool refit_by_edges(struct workshop *shop, const struct wreck *wreck,
			   const struct range *range, struct span data, struct buffer *out)
{
	if (range->width)
		return refit_frame(&shop->codec, usual_coding(range->width), data,
				   (struct span){ 0 }, range->length, out);
	struct {
		uint32_t *items;
		size_t count, capacity;
	} ends = { 0 };
	for (uint32_t end = 0; end < range->length;) {
		end = wreck->edges.items[wreck_edge_after(wreck, range->offset + end)] -
		      range->offset;
		ARRAY_PUSH(&ends, end);
	}
	bool fits = refit_chunks(&shop->codec, shop->mending->dataset, data, ends.items, ends.count,
				 out);
	free(ends.items);
	return fits;
}

static struct error *refit_whole(struct visit *visit, const struct wreck *wreck,
				 const struct range *range)
{
	struct ward *ward = visit->ward;
	struct span data = buffer_span(&ward->fetched);
	TRY(workshop_read(&ward->shop, range, &ward->shop.frames));
	buffer_clear(&ward->frames);
	if (refit_by_table(&ward->shop, wreck, range, data, &ward->frames))
		return keep_waiting(ward, *range);
	buffer_clear(&ward->frames);
	if (refit_by_edges(&ward->shop, wreck, range, data, &ward->frames))
		return keep_waiting(ward, *range);
	visit->has_misfit = true;
	return NULL;
}

/* An anchor that an earlier extent of the file has brought back is not in the image yet. */
static struct error *read_waiting_anchor(struct ward *ward, const struct range *anchor)
{
	for (uint64_t i = 0, at = 0; i < ward->ranges.count; at += ward->ranges.items[i++].length) {
		const struct range *range = &ward->ranges.items[i];
		if (!range_holds(range, anchor))
			continue;
		buffer_clear(&ward->frames);
		TRY(scratch_read(ward->waiting, at + anchor->offset - range->offset, anchor->length,
				 &ward->frames));
		codec_decode_anchor(&ward->shop.codec, buffer_span(&ward->frames), &ward->anchor);
	}
	return NULL;
}

static struct error *find_anchor(struct visit *visit, const struct extent *extent, uint64_t offset)
{
	struct ward *ward = visit->ward;
	TRY(read_anchor(ward, extent));
	if (!ward->anchor.size)
		TRY(read_waiting_anchor(ward, &extent->anchor));
	if (ward->anchor.size)
		return NULL;
	struct lost_anchor lost = { &ward->shop, extent, buffer_span(&ward->fetched),
				    visit->patient->file->path, offset };
	TRY(anchor_find(&lost, &ward->anchor, &ward->frames));
	return ward->anchor.size ? keep_waiting(ward, extent->anchor) : NULL;
}

static struct error *refit_delta(struct visit *visit, const struct extent *extent, uint64_t offset)
{
	struct ward *ward = visit->ward;
	struct workshop *shop = &ward->shop;
	TRY(find_anchor(visit, extent, offset));
	visit->lacks_anchor |= !ward->anchor.size;
	if (!ward->anchor.size || !workshop_find(shop, extent->frames.object))
		return NULL;
	buffer_clear(&ward->frames);
	if (refit_frame(&shop->codec, usual_coding(extent->frames.width),
			buffer_span(&ward->fetched), buffer_span(&ward->anchor),
			extent->frames.length, &ward->frames))
		return keep_waiting(ward, extent->frames);
	visit->has_misfit = true;
	return NULL;
}

static struct error *fetch(const struct visit *visit, uint64_t offset, size_t size,
			   struct buffer *out)
{
	const struct patient *patient = visit->patient;
	if (visit->spare->file != patient->pick.file || patient->picked.size < offset + size)
		return content_read_at(visit->spare->lot->content, visit->spare->file, offset, size,
				       out);
	buffer_add(out, patient->picked.data + offset, size);
	return NULL;
}

static struct error *treat_extent(const struct extent *extent, uint64_t offset, void *arg)
{
	struct visit *visit = arg;
	struct ward *ward = visit->ward;
	struct wreck *wreck = workshop_find(&ward->shop, extent->frames.object);
	struct buffer *ours = &ward->bytes, *theirs = &ward->fetched;
	TRY(workshop_decode(&ward->shop, extent, ours));
	if (ours->size && !(wreck && visit->distrusts)) {
		hasher_add(visit->hasher, ours->data, ours->size);
		return NULL;
	}
	buffer_clear(theirs);
	if (!visit->spare || range_end(&extent->frames) > MAX_PACK_SIZE)
		return spare_unfit();
	TRY(fetch(visit, offset, (size_t)extent->size, theirs));
	hasher_add(visit->hasher, theirs->data, theirs->size);
	if (ours->size && ours->size == theirs->size &&
	    !memcmp(ours->data, theirs->data, ours->size))
		return NULL;
	if (extent->anchor.length)
		return refit_delta(visit, extent, offset);
	return wreck ? refit_whole(visit, wreck, &extent->frames) : NULL;
}

static struct error *treat_once(struct visit *visit)
{
	SCOPED(hasher_drop) struct hasher *hasher = visit->hasher = hasher_new();
	struct ward *ward = visit->ward;
	ward->waiting_size = ward->ranges.count = 0;
	visit->lacks_anchor = visit->has_misfit = false;
	TRY(visit_extents(visit, treat_extent));
	return hash_equal(hasher_result(hasher), visit->patient->file->hash) ? NULL : spare_unfit();
}

static struct error *treat_with(struct spare spare, void *arg)
{
	struct visit *visit = arg;
	visit->spare = &spare;
	struct error *err = treat_once(visit);
	visit->spare = NULL;
	return err;
}

/* Frames that decode, and are wrong all the same, are those of another pack. */
static void blame_waiting(struct ward *ward)
{
	for (size_t i = 0; i < ward->ranges.count; i++) {
		struct wreck *wreck = workshop_find(&ward->shop, ward->ranges.items[i].object);
		wreck->is_foreign |= toc_check_label(&wreck->toc, wreck->name) != TOC_OWN_LABEL;
	}
}

static struct error *treat(struct visit *visit)
{
	struct ward *ward = visit->ward;
	struct mending *mending = ward->shop.mending;
	const struct file *file = visit->patient->file;
	bool served = false;
	if (visit->has_loss && !visit->has_foreign) {
		TRY(spares_try(mending->spares, file, treat_with, visit, &served));
	} else if (!visit->has_loss) {
		struct error *err = treat_once(visit);
		served = !err;
		TRY(error_ignore(err, ERR_DAMAGED));
	}
	visit->distrusts = !served && (visit->has_foreign || !visit->has_loss);
	if (visit->distrusts)
		TRY(spares_try(mending->spares, file, treat_with, visit, &served));
	if (!served)
		return NULL;
	if (visit->distrusts)
		blame_waiting(ward);
	visit->patient->is_proven = !visit->lacks_anchor && !visit->has_misfit;
	if (!visit->patient->is_proven)
		report_warning("cannot mend %s in %s: %s", *file->path ? file->path : "the file",
			       mending->dataset->url,
			       visit->has_misfit
				       ? "its bytes no longer compress into their place"
				       : "it is stored as an edit of bytes that no source has");
	return apply_waiting(ward);
}

static struct error *fetch_pick(size_t index, void *patients)
{
	struct patient *patient = (struct patient *)patients + index;
	if (patient->is_settled || !patient->pick.lot)
		return NULL;
	TRY(interrupt_check());
	struct error *err = content_read_at(patient->pick.lot->content, patient->pick.file, 0,
					    (size_t)patient->file->size, &patient->picked);
	if (err)
		buffer_release(&patient->picked);
	return spare_unless_unusable(err);
}

/* Of the patients from `first` on, fetches the small ones that are lost altogether. */
static struct error *fetch_ahead(struct ward *ward, size_t first, bool may_wait)
{
	const struct mending *mending = ward->shop.mending;
	size_t count = LESSER(ward->count - first, SPARES_AT_ONCE);
	unsigned width = 1;
	for (size_t i = first; i < first + count; i++) {
		struct patient *patient = &ward->items[i];
		struct visit visit = { ward, patient };
		patient->pick = (struct spare){ 0 };
		if (patient->is_settled || patient->file->size > SMALL_FILE)
			continue;
		TRY(visit_extents(&visit, examine_extent));
		if (visit.lost == patient->file->size && !(visit.lacks_anchor && may_wait))
			TRY(spares_pick(mending->spares, mending->version, patient->file,
					&patient->pick, &width));
	}
	return pool_for(count, width, fetch_pick, ward->items + first);
}

/* With `may_wait`, passes over a file whose anchor is lost: another file may bring it back. */
static struct error *make_round(struct ward *ward, bool may_wait, bool *has_treated)
{
	*has_treated = false;
	for (size_t i = 0; i < ward->count; i++) {
		struct visit visit = { ward, &ward->items[i] };
		if (i % SPARES_AT_ONCE == 0)
			TRY(fetch_ahead(ward, i, may_wait));
		if (visit.patient->is_settled)
			continue;
		TRY(visit_extents(&visit, examine_extent));
		if (!(visit.lacks_anchor && may_wait) &&
		    (visit.has_loss || visit.has_foreign || visit.patient->is_suspect)) {
			*has_treated = visit.patient->is_settled = true;
			TRY(treat(&visit));
		}
		buffer_release(&visit.patient->picked);
	}
	return NULL;
}

static struct error *note_doubt(const struct extent *extent, uint64_t offset, void *arg)
{
	struct visit *visit = arg;
	struct wreck *wreck = workshop_find(&visit->ward->shop, extent->frames.object);
	(void)offset;
	if (wreck && (wreck->is_foreign || (visit->patient->is_suspect && !visit->has_loss)))
		wreck->has_doubters = true;
	return NULL;
}

static struct error *treat_all(struct ward *ward)
{
	for (int may_wait = 1; may_wait >= 0; may_wait--)
		for (bool has_treated = true; has_treated;)
			TRY(make_round(ward, may_wait, &has_treated));
	for (size_t i = 0; i < ward->count; i++) {
		struct visit visit = { ward, &ward->items[i] };
		if (visit.patient->is_proven)
			continue;
		TRY(visit_extents(&visit, examine_extent));
		TRY(visit_extents(&visit, note_doubt));
	}
	for (size_t i = 0; i < ward->shop.count; i++) {
		struct wreck *wreck = &ward->shop.items[i];
		wreck->has_doubters |= wreck->is_foreign && !ward->shop.knows_all_uses;
		TRY(workshop_deliver(&ward->shop, wreck));
	}
	return NULL;
}

struct suspects {
	struct mending *mending;
	struct strlist names;
};

static void suspect(struct suspects *suspects, const char *name)
{
	if (!str_ends_with(name, PACK_SUFFIX) || json_object_get(suspects->mending->settled, name))
		return;
	json_object_set_new_nocheck(suspects->mending->settled, name, json_true());
	strlist_add(&suspects->names, name);
}

static struct error *suspect_extent(const struct extent *extent, uint64_t offset, void *suspects)
{
	(void)offset;
	suspect(suspects, extent->frames.object);
	suspect(suspects, extent->anchor.object);
	return NULL;
}

static struct error *list_suspects(struct mending *mending, struct harm harm, struct strlist *out)
{
	struct suspects suspects = { mending };
	struct error *err = NULL;
	EACH_FILE (file, &mending->version->files)
		if (!err && content_wants(harm.files, file))
			err = error_ignore(
				extents_each(mending->dataset, file, suspect_extent, &suspects),
				ERR_DAMAGED);
	for (size_t i = 0; i < harm.objects->count; i++)
		suspect(&suspects, object_at_key(harm.objects->items[i]));
	strlist_sort(&suspects.names);
	*out = suspects.names;
	return err;
}

static bool is_genuine(const char *name, struct span bytes, const void *arg)
{
	(void)arg;
	return pack_is_genuine(name, bytes);
}

/* Takes whole packs from a source that has the very same, and leaves the names of the others. */
static struct error *take_copies(struct ward *ward, struct strlist *left)
{
	for (size_t i = 0; i < ward->shop.count; i++) {
		const struct wreck *wreck = &ward->shop.items[i];
		bool done;
		TRY(patch_from_copy(ward->shop.mending, wreck->name, wreck->withheld, is_genuine,
				    NULL, &done));
		if (!done)
			strlist_add(left, wreck->name);
	}
	return NULL;
}

static struct error *mend_packs(struct mending *mending, const struct strlist *names,
				const struct subset *damaged)
{
	SCOPED(ward_release) struct ward ward = { 0 };
	SCOPED(strlist_release) struct strlist left = { 0 };
	TRY(workshop_open(&ward.shop, mending, names));
	if (!ward.shop.count)
		return NULL;
	TRY(admit_all(&ward, damaged));
	TRY(take_copies(&ward, &left));
	if (left.count < ward.shop.count)
		return mend_packs(mending, &left, damaged);
	TRY(scratch_open(&ward.waiting));
	return treat_all(&ward);
}

struct error *packed_mend(struct mending *mending, struct harm harm)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(locate_mend_lists(mending, harm.files));
	TRY(list_suspects(mending, harm, &names));
	return mend_packs(mending, &names, harm.files);
}
