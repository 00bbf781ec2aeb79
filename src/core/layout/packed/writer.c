/* The steps of a packed write: survey the bases, pack the files, gather, and write the lists. */
#include "core/layout/packed/packed.h"

#include "base/report.h"
#include "core/layout/marker.h"
#include "core/layout/packed/packer.h"
#include "core/layout/packed/resumed.h"
#include "core/layout/paging.h"
#include "core/pool/cache.h"

/* A merge into a longer list gathers only on the pages that it lists anyway. */
#define MOST_PAGES_TO_GATHER 32

struct packed_writer {
	struct layout_writer writer;
	struct object_cache *cache; /* NULL if a longer command has its own */
	struct deposit deposit;
	struct logbook logbook;
	struct stock stock;
	struct survey survey;
	struct gathering gathering;
	struct packs packs;
	struct placings *placed; /* what the current put returns */
	struct placings final;	 /* for the manifest's files */
};

static bool may_have_numbers(const struct version *version)
{
	return record_number(version->manifest, "format") == FORMAT_3;
}

/*
 * Without the count, as from release 2.0, nobody knows until the whole list has been seen. And a
 * new checkpoint's forerunner may be on any page.
 */
bool packed_needs_whole_list(const struct version *base)
{
	uint64_t small_packs = record_number(base->manifest, "small_packs");
	return base->pages.count <= MOST_PAGES_TO_GATHER &&
	       (!small_packs || small_packs >= gathering_limit(base) || may_have_numbers(base));
}

struct layout_writer *packed_begin(const struct layout_target *to)
{
	struct packed_writer *packed = NEW(struct packed_writer);
	*packed = (struct packed_writer){ { *to },
					  object_cache_start(to->dataset),
					  .stock = STOCK_EMPTY };
	deposit_start(&packed->deposit, to->dataset, to->token);
	logbook_start(&packed->logbook, &packed->writer, &packed->deposit);
	packs_start(&packed->packs, &packed->writer, &packed->deposit, &packed->stock);
	return &packed->writer;
}

static struct error *name_again(void *arg, const struct file *file, struct choice choice,
				bool *done)
{
	struct packed_writer *packed = arg;
	struct surveyed_file known = survey_of(&packed->survey, choice.base, choice.twin);
	*done = known.usable && !known.in_doubt;
	if (*done) {
		placings_set(packed->placed, file, NULL, choice.twin->at);
		report_progress(file->size);
	}
	return NULL;
}

/* The extents of a kept file, or none if they are in lists: a merge is not to read those. */
static bool next_kept(const char **row, struct extent *out)
{
	return *row && extent_parse(row, out) && !extent_is_list(out);
}

static bool lies_in_damage(const struct census *census, const struct file *file)
{
	const char *row = file->at.text;
	for (struct extent extent; next_kept(&row, &extent);) {
		uint32_t packs[] = { names_find(&census->names, extent.frames.object),
				     names_find(&census->names, extent.anchor.object) };
		for (size_t i = 0; i < COUNT_OF(packs); i++)
			if (packs[i] != NO_PACK && census->items[packs[i]].damaged)
				return true;
	}
	return false;
}

/* A kept file in a pack that turns out to be damaged is added to those that are written. */
static struct error *gather_kept(struct packed_writer *packed, const struct plan *plan,
				 const struct subset *left)
{
	const struct base *base = plan->keeps;
	const struct filelist *files = base->content->files;
	SCOPED(census_release) struct census census = { packed->deposit.dataset };
	EACH_FILE (file, files) {
		const char *row = plan_choice(plan, file).fate == FATE_KEPT ? file->at.text : NULL;
		for (struct extent extent; next_kept(&row, &extent);) {
			census_add(&census, base, file, &extent.frames, extent.size);
			census_add(&census, base, file, &extent.anchor, 0);
		}
	}
	census_weigh(&census);
	TRY(gathering_choose(&packed->gathering, &census, base));
	if (!census_report(&census, base))
		return NULL;
	EACH_FILE (file, files)
		if (plan_choice(plan, file).fate == FATE_KEPT && lies_in_damage(&census, file))
			subset_set(left, file, true);
	return NULL;
}

struct error *packed_put(struct layout_writer *writer, const struct plan *plan,
			 struct placings *out)
{
	struct packed_writer *packed = (struct packed_writer *)writer;
	bool shares_kept = plan->keeps && plan->keeps->is_shared;
	if (!plan->keeps) {
		TRY(survey_bases(plan, &packed->stock, &packed->gathering, &packed->survey));
		TRY(resumed_offer(&packed->packs));
	} else if (shares_kept) {
		TRY(version_find_checked(writer->to.dataset, plan->content->version,
					 &writer->checked));
	}
	SCOPED(subset_release) struct subset left = { 0 };
	packed->placed = out;
	TRY(plan_carry_out(plan, name_again, packed, out, &left));
	/* A restore only repeats its original, and so stores nothing. */
	if (shares_kept && plan->request.is_merged)
		TRY(gather_kept(packed, plan, &left));
	/* The survey goes by places in the base's list, to which a merge may have added since. */
	const struct survey *survey = plan->keeps ? &(struct survey){ 0 } : &packed->survey;
	return packer_run(&packed->packs, &packed->logbook, survey, plan->content, &left, out);
}

struct moving {
	struct packed_writer *packed;
	struct row *row;
};

static struct error *stop_if_gathered(const struct extent *extent, uint64_t offset, void *gathering)
{
	(void)offset;
	return gathering_takes(gathering, extent) ? error_stop() : NULL;
}

static struct error *move_extent(const struct extent *extent, uint64_t offset, void *arg)
{
	const struct moving *moving = arg;
	(void)offset;
	return gathering_move(&moving->packed->gathering, &moving->packed->packs, extent,
			      moving->row);
}

/* Leaves the row empty if the file lies in no pack that is gathered. */
static struct error *gather_file(struct packed_writer *packed, const struct file *file,
				 struct row *out)
{
	const struct dataset *dataset = packed->deposit.dataset;
	struct error *err = extents_each(dataset, file, stop_if_gathered, &packed->gathering);
	if (!error_catch(&err, ERR_STOP))
		return err;
	return extents_each(dataset, file, move_extent, &(struct moving){ packed, out });
}

/* Gives a file its final address: in the packs that it is gathered into, and short enough. */
static struct error *settle_address(struct packed_writer *packed, const struct file *file,
				    struct placing *out)
{
	const struct base *base = bases_first_shared(packed->writer.to.bases);
	const char *text = file->at.text;
	SCOPED(row_release) struct row row = { 0 };
	SCOPED(buffer_release) struct buffer lists = { 0 };
	*out = (struct placing){ file->stamp, file->at };
	if (!text)
		return NULL;
	bool has_lists = strstr(text, LIST_SUFFIX);
	if (packed->gathering.count && !(has_lists && base->kept))
		TRY(gather_file(packed, file, &row));
	if (*row_text(&row))
		text = row_text(&row);
	else if (has_lists)
		return NULL;
	if (row_needs_lists(text)) {
		TRY(row_write_lists(&packed->deposit, text, file->withheld, &lists));
		text = lists.data;
	}
	if (text != file->at.text)
		out->at.text = filelist_keep(&packed->final.strings, text);
	return NULL;
}

static struct error *settle_addresses(struct packed_writer *packed, struct record *manifest)
{
	const struct filelist *files = &manifest->files;
	packed->final.items = memory_zeroed(files->count, sizeof(struct placing));
	EACH_FILE (file, files) {
		struct file placed = filelist_placed(files, manifest->placings, file);
		TRY(settle_address(packed, &placed, &packed->final.items[file - files->items]));
	}
	manifest->placings = packed->final.items;
	return NULL;
}

/* A merge that has not seen the whole list adds its own packs to the base's count. */
static uint64_t count_small_packs(const struct packed_writer *packed)
{
	const struct base *base = bases_first_shared(packed->writer.to.bases);
	const struct version *version = base ? base->content->version : NULL;
	uint64_t own = packed->packs.is_large ? 1 : packed->packs.count;
	if (!version || (version->listed && packed->gathering.has_chosen))
		return GREATER(packed->gathering.staying + own, 1);
	uint64_t before = record_number(version->manifest, "small_packs");
	return before ? before + own : 0;
}

/* Of the pages that a merge has not listed, it knows only the format of their manifest. */
static bool names_numbers(const struct packed_writer *packed, const struct record *manifest)
{
	const struct base *base = bases_first_shared(packed->writer.to.bases);
	const struct version *version = base ? base->content->version : NULL;
	if (version && !version->listed && may_have_numbers(version))
		return true;
	for (size_t i = 0; i < manifest->files.count; i++)
		if (extents_first_width(manifest->placings[i].at.text))
			return true;
	return false;
}

struct error *packed_finish(struct layout_writer *writer, struct record *manifest)
{
	struct packed_writer *packed = (struct packed_writer *)writer;
	TRY(settle_addresses(packed, manifest));
	writer->needs_format_3 = names_numbers(packed, manifest);
	TRY(packs_close(&packed->packs));
	TRY(paging_write(&writer->to, &packed->deposit, manifest));
	TRY(packs_await(&packed->packs));
	writer->small_packs = manifest->pages.count ? count_small_packs(packed) : 0;
	writer->stored += packed->deposit.size;
	return marker_write(&writer->to, &packed->deposit);
}

void packed_end(struct layout_writer *writer, bool discard)
{
	struct packed_writer *packed = (struct packed_writer *)writer;
	packs_release(&packed->packs);
	logbook_end(&packed->logbook, discard);
	deposit_end(&packed->deposit, discard);
	gathering_release(&packed->gathering);
	survey_release(&packed->survey);
	stock_release(&packed->stock);
	placings_release(&packed->final);
	object_cache_drop(&packed->cache);
	free(packed);
}
