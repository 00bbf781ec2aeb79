#include "core/version/manifest.h"

#include "base/compress.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "base/unicode.h"
#include "core/dataset/keyring.h"
#include "core/dataset/seal.h"
#include "core/pool/damage.h"
#include "core/pool/objects.h"

/* Hashes are most of a page and do not shrink, so a higher level would gain little. */
#define LEVEL 6

void page_type_addresses(enum layout_id layout, struct filelist *files)
{
	for (size_t i = 0;
	     (layout == LAYOUT_PACKED || layout == LAYOUT_ENCRYPTED) && i < files->count; i++)
		if (files->items[i].at.text)
			files->items[i].at.kind = ADDRESS_EXTENTS;
}

/* Saying so needlessly only makes an append read one more page. */
static bool may_be_decomposed(const char *path)
{
	if (unicode_is_ascii(path))
		return false;
	SCOPED(str_drop) char *normal = unicode_normalize(path);
	return !str_equal(normal, path) || !unicode_composes();
}

struct error *page_encode(const struct dataset *dataset, const struct filelist *files,
			  struct buffer *object, struct page *out)
{
	*out = (struct page){ files->items[0].path, .entries = files->count,
			      .totals = filelist_totals(files),
			      .withheld = filelist_withheld(files) };
	EACH_FILE (file, files) {
		out->has_index |= file_side_kind(file) == SIDE_INDEX;
		out->has_decomposed_name |= may_be_decomposed(file->path);
	}
	json_auto_t *header = record_header("page", NULL);
	record_set_number(header, "format", FORMAT_2);
	if (out->totals.unhashed)
		record_note_home(header, dataset);
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&text);
	SCOPED(compressor_drop) struct compressor *compressor = compressor_new();
	TRY(record_encode(&(struct record){ header, *files }, sink));
	compress_frame(compressor, buffer_span(&text), (struct span){ 0 }, LEVEL, object);
	compress_pad(keyring_padding(dataset, object->size), object);
	out->size = object->size;
	out->hash = hash_of(object->data, object->size);
	return NULL;
}

static bool is_as_described(const struct record *record, const struct page *page)
{
	struct totals totals = filelist_totals(&record->files);
	return record_is(record->header, "page") &&
	       record_number(record->header, "format") == FORMAT_2 &&
	       record->files.count == page->entries &&
	       str_equal(record->files.items[0].path, page->first) &&
	       totals.files == page->totals.files && totals.bytes == page->totals.bytes;
}

struct error *page_decode(const struct dataset *dataset, const struct page *page,
			  struct span object, struct filelist *out)
{
	SCOPED(decompressor_drop) struct decompressor *decompressor = decompressor_new();
	SCOPED(buffer_release) struct buffer text = { 0 };
	if (object.size != page->size || !hash_equal(hash_of(object.data, object.size), page->hash))
		return error_new(ERR_DAMAGED, "its bytes do not match its checksum");
	if (!decompress_frame(decompressor, object, MAX_PAGE_TEXT, &text))
		return error_new(ERR_DAMAGED, "it is not a zstd frame of up to %zu MiB",
				 MAX_PAGE_TEXT / MIB);
	SCOPED(source_drop) struct source *source = source_from_memory(text.data, text.size);
	SCOPED(record_release) struct record record = { 0 };
	bool torn;
	TRY(record_decode(source, RECORD_WHOLE, &record, &torn));
	if (!is_as_described(&record, page))
		return error_new(ERR_DAMAGED, "it is not what the manifest says");
	record_drop_stamps_from_elsewhere(&record, dataset);
	page_type_addresses(page->layout, &record.files);
	filelist_absorb(out, &record.files);
	return NULL;
}

static struct error *fetch(struct dataset *dataset, const struct page *page, struct filelist *out)
{
	SCOPED(buffer_release) struct buffer object = { 0 };
	if (page->size > MAX_PAGE_SIZE)
		return error_new(ERR_DAMAGED, "it is larger than the limit of %zu MiB",
				 MAX_PAGE_SIZE / MIB);
	if (object_recall(dataset, page->at, &object) &&
	    hash_equal(hash_of(object.data, object.size), page->hash))
		return page_decode(dataset, page, buffer_span(&object), out);
	buffer_clear(&object);
	struct error *err = object_read_to_keep(dataset, page->at, 0, (size_t)page->size, &object);
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_new(ERR_DAMAGED, "it is missing");
	TRY(err);
	TRY(page_decode(dataset, page, (struct span){ buffer_text(&object), object.size }, out));
	object_remember(dataset, page->at, buffer_span(&object));
	return NULL;
}

struct error *page_read(struct dataset *dataset, const struct page *page, struct filelist *out)
{
	SCOPED(str_drop) char *key = object_key(page->at);
	TRY(interrupt_check());
	struct error *err = fetch(dataset, page, out);
	return error_is(err, ERR_DAMAGED)
		       ? error_wrap(err, "cannot use the page %s/%s", dataset->url, key)
		       : err;
}

/* Pages are read this many at a time, so that a long list is never in memory twice. */
#define PAGES_AT_ONCE 64

static const char *const layout_names[LAYOUTS] = { "plain", "shared", "packed", "encrypted" };

const char *layout_name(enum layout_id layout)
{
	return layout_names[layout];
}

bool layout_parse(const char *name, enum layout_id *out)
{
	for (enum layout_id layout = 0; layout < LAYOUTS; layout++) {
		if (str_equal(name, layout_names[layout])) {
			*out = layout;
			return true;
		}
	}
	return false;
}

struct error *manifest_layout(const json_t *header, enum layout_id *out)
{
	const char *name = record_text(header, "layout");
	*out = LAYOUT_PLAIN;
	/* One wrong digit in the format must not make a manifest seem to name no objects. */
	if (record_number(header, "format") == FORMAT_1)
		return name || json_object_get(header, "xxh128")
			       ? error_new(ERR_DAMAGED, "it has a layout, but format 1")
			       : NULL;
	if (layout_parse(name, out) && *out != LAYOUT_PLAIN)
		return NULL;
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "it has the layout '%.40s', which this dsver does not know",
				    name ? name : ""),
			  "upgrade dsver");
}

static struct error *check_shape(const struct record *record, bool is_whole, bool *tree)
{
	const char *kind = record_text(record->header, "kind");
	uint64_t entries = record->files.count;
	for (size_t i = 0; i < record->pages.count; i++)
		entries += record->pages.items[i].entries;
	const char *first = record->pages.count	  ? record->pages.items[0].first
			    : record->files.count ? record->files.items[0].path
						  : NULL;
	bool nameless = first && !*first;
	*tree = str_equal(kind, "tree");
	if (entries > MAX_FILES)
		return error_new(ERR_DAMAGED, "it announces more files than the limit");
	if (*tree ? nameless
		  : !str_equal(kind, "file") || (is_whole && !(nameless && entries == 1)))
		return error_new(ERR_DAMAGED, "it describes neither a file nor a tree");
	return NULL;
}

/* What it takes to find versions and gaps, and to finish the job of a dead writer. */
static const char *const open_fields[] = { "layout", "payload", "parent", "written", "job", NULL };

struct error *manifest_seal(const struct dataset *dataset, const char *version,
			    const struct record *manifest, struct record *out)
{
	SCOPED(str_drop) char *name = str_format("%s" OUTCOME_SUFFIX, version);
	return record_seal(dataset, name, manifest, open_fields, out);
}

bool manifest_is_encrypted(const struct version *version)
{
	return version->layout == LAYOUT_ENCRYPTED;
}

/* Only the seal shows that a manifest is the dataset's own, so the layout's name is not enough. */
static struct error *unseal(struct dataset *dataset, const char *version, struct record *record)
{
	SCOPED(str_drop) char *name = str_format("%s" OUTCOME_SUFFIX, version);
	bool is_sealed = record_is_sealed(record->header);
	if (is_sealed != str_equal(record_text(record->header, "layout"),
				   layout_name(LAYOUT_ENCRYPTED)) ||
	    (is_sealed && !dataset))
		return error_new(ERR_DAMAGED, "the manifest of %s is not sealed as its layout says",
				 version);
	if (!is_sealed)
		return NULL;
	json_auto_t *outside = json_incref(record->header);
	TRY(record_unseal(dataset, name, record));
	for (const char *const *field = open_fields; *field; field++)
		if (json_object_get(record->header, *field) && !json_object_get(outside, *field))
			return error_new(ERR_DAMAGED, "the manifest of %s has lost its field %s",
					 version, *field);
	return NULL;
}

struct error *manifest_take_header(struct dataset *dataset, struct version *version,
				   struct record *record)
{
	bool is_sealed = record_is_sealed(record->header);
	if (is_sealed && !password_is_set())
		dataset_note_encrypted(dataset);
	else {
		struct error *err = manifest_take(dataset, version, record);
		if (!is_sealed || !error_catch(&err, ERR_DENIED))
			return err;
	}
	version->layout = LAYOUT_ENCRYPTED;
	version->locked = true;
	version->manifest = TAKE(record->header);
	return NULL;
}

struct error *manifest_take(struct dataset *dataset, struct version *version, struct record *record)
{
	TRY(unseal(dataset, version->name, record));
	bool is_whole = record->files.count + record->pages.count ==
			record_number(record->header, "entries");
	struct error *err = manifest_layout(record->header, &version->layout);
	if (!err)
		err = check_shape(record, is_whole, &version->tree);
	if (!err && !dataset && version->layout != LAYOUT_PLAIN)
		err = error_new(ERR_DAMAGED, "it names objects, which an archive cannot have");
	TRY(error_wrap(err, "cannot use the manifest of %s", version->name));
	record_drop_stamps_from_elsewhere(record, dataset);
	page_type_addresses(version->layout, &record->files);
	for (size_t i = 0; i < record->pages.count; i++)
		record->pages.items[i].layout = (uint8_t)version->layout;
	json_decref(version->manifest);
	filelist_release(&version->files);
	pages_release(&version->pages);
	version->manifest = record->header;
	version->locked = false;
	version->files = record->files;
	version->pages = record->pages;
	version->listed = is_whole && !record->pages.count;
	*record = (struct record){ 0 };
	return NULL;
}

struct batch {
	struct dataset *dataset;
	const struct version *version;
	struct page *chosen[PAGES_AT_ONCE];
	struct filelist files[PAGES_AT_ONCE];
	size_t count;
};

static struct error *read_page(size_t index, void *arg)
{
	struct batch *batch = arg;
	struct page *page = batch->chosen[index];
	struct filelist *files = &batch->files[index];
	const struct pages *pages = &batch->version->pages;
	struct error *err = page_read(batch->dataset, page, files);
	if (error_is(err, ERR_DAMAGED))
		damage_record_object(batch->dataset, version_witness(batch->version), page->at);
	page->lost = pages->may_be_lost && error_catch(&err, ERR_DAMAGED);
	if (err || page->lost)
		return err;
	bool is_last = page + 1 == pages->items + pages->count;
	if (!is_last && strcmp(files->items[files->count - 1].path, page[1].first) >= 0)
		return error_new(ERR_DAMAGED, "the pages %s and %s of %s overlap", page->at,
				 page[1].at, batch->dataset->url);
	return NULL;
}

static struct error *read_batch(struct batch *batch, struct filelist *out)
{
	struct error *err = pool_for(batch->count, store_traits(batch->dataset->store)->width,
				     read_page, batch);
	for (size_t i = 0; i < batch->count; i++) {
		batch->chosen[i]->listed = !err && !batch->chosen[i]->lost;
		if (batch->chosen[i]->listed)
			filelist_absorb(out, &batch->files[i]);
		filelist_release(&batch->files[i]);
	}
	batch->count = 0;
	return err;
}

struct error *manifest_read_pages(struct dataset *dataset, struct version *version)
{
	struct pages *pages = &version->pages;
	struct batch batch = { dataset, version };
	struct error *err = NULL;
	bool all = true;
	for (size_t i = 0; !err && i < pages->count; i++) {
		struct page *page = &pages->items[i];
		if (page->wanted && !page->listed && !page->lost)
			batch.chosen[batch.count++] = page;
		if (batch.count == PAGES_AT_ONCE || i + 1 == pages->count)
			err = read_batch(&batch, &version->files);
	}
	for (size_t i = 0; i < pages->count; i++)
		all &= pages->items[i].wanted && !pages->items[i].lost;
	filelist_sort(&version->files);
	version->listed = all && !err;
	return err;
}

void manifest_complete(struct record *manifest, const struct dataset *dataset, const char *token,
		       bool tree, enum layout_id layout)
{
	json_t *header = manifest->header = record_header("manifest", token);
	struct totals totals = filelist_totals(&manifest->files);
	if (totals.unhashed)
		record_note_home(header, dataset);
	for (size_t i = 0; i < manifest->pages.count; i++)
		totals_add(&totals, manifest->pages.items[i].totals);
	record_set(header, "kind", tree ? "tree" : "file");
	record_set_totals(header, totals);
	if (layout == LAYOUT_PLAIN)
		return;
	record_set_number(header, "format", layout == LAYOUT_ENCRYPTED ? FORMAT_3 : FORMAT_2);
	record_set(header, "layout", layout_name(layout));
}

json_t *manifest_header_for_archive(struct dataset *dataset, const struct version *version)
{
	static const char *const dropped[] = { "unhashed", "stamped_in", "layout",
					       "paged",	   "xxh128",	 "owner_server" };
	struct record manifest = { json_copy(version->manifest), version->files };
	if (!manifest.header)
		manifest_complete(&manifest, dataset, NULL, version->tree, LAYOUT_PLAIN);
	for (size_t i = 0; i < COUNT_OF(dropped); i++)
		json_object_del(manifest.header, dropped[i]);
	SCOPED(str_drop) char *owner = store_canonical_url(dataset->store);
	record_set_number(manifest.header, "format", FORMAT_1);
	record_set(manifest.header, "owner", owner);
	SCOPED(str_drop) char *server = store_server_id(dataset->store);
	record_set(manifest.header, "owner_server", server);
	return manifest.header;
}
