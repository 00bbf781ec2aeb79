#include "core/local/baseline.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/access.h"
#include "base/report.h"
#include "core/content/diff.h"
#include "core/dataset/fields.h"
#include "core/version/manifest.h"

#define CARD_ATTRIBUTE "user.dsver"
/* On ext4, all the attributes of a file share one block of 4 KiB. */
#define ROOM_FOR_SCOPE (3 * KIB)
#define LAST_LOAD "last load"

enum {
	IS_DIR = 1,
	EXECUTABLE = 2,
	HASHED = 4,
	UNTRACKED = 8 /* only in notes from dsver 2.0, which list such files too */
};

/* Which dataset was last loaded into a folder. The token changes whenever the dataset does. */
struct last_load {
	struct note note;
	const char *dataset, *token, *location;
};

static void last_load_read(const char *folder, struct last_load *out)
{
	bool found = note_read((struct note_name){ folder, LAST_LOAD }, &out->note);
	out->dataset = found ? note_take_text(&out->note) : "";
	out->token = found ? note_take_text(&out->note) : "";
	out->location = found ? note_take_text(&out->note) : "";
}

static void last_load_release(struct last_load *last)
{
	note_release(&last->note);
}

/* An editor saves a file by replacing it, so only a directory has an identity that lasts. */
static uint64_t identity_of(const char *folder)
{
	struct stat status;
	return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) ? access_identity(folder) : 0;
}

static void put_strings(struct new_note *note, const struct strlist *list)
{
	note_put_number(note, list->count);
	for (size_t i = 0; i < list->count; i++)
		note_put_text(note, list->items[i]);
}

static void take_strings(struct note *note, struct strlist *out)
{
	for (uint64_t left = note_take_number(note); left && !note->spoilt; left--)
		strlist_add(out, note_take_text(note));
}

static void put_files(struct new_note *note, const struct filelist *files,
		      const struct placing *placings)
{
	note_put_number(note, files->count);
	EACH_FILE (file, files) {
		uint8_t bits[] = { (uint8_t)(file->is_dir * IS_DIR | file->executable * EXECUTABLE |
					     file->hashed * HASHED),
				   file->withheld, file->dir_withheld };
		note_put(note, bits, sizeof(bits));
		note_put(note, &file->hash, sizeof(file->hash));
		note_put_number(note, file->size);
		note_put_text(note, file->path);
		struct file placed = filelist_placed(files, placings, file);
		note_put_text(note, placed.stamp);
		note_put_text(note, placed.at.text);
	}
}

static const char *take_text_or_null(struct note *note)
{
	const char *text = note_take_text(note);
	return *text ? text : NULL;
}

static void take_files(struct note *note, struct filelist *out)
{
	for (uint64_t left = note_take_number(note); left && !note->spoilt; left--) {
		uint8_t bits[3];
		note_take(note, bits, sizeof(bits));
		struct file file = { .is_dir = bits[0] & IS_DIR,
				     .executable = bits[0] & EXECUTABLE,
				     .hashed = bits[0] & HASHED,
				     .withheld = bits[1],
				     .dir_withheld = bits[2] };
		note_take(note, &file.hash, sizeof(file.hash));
		file.size = note_take_number(note);
		file.path = note_take_text(note);
		file.stamp = take_text_or_null(note);
		file.at.text = take_text_or_null(note);
		file.at.kind = file.at.text ? ADDRESS_OBJECT : ADDRESS_NONE;
		if (!(bits[0] & UNTRACKED))
			ARRAY_PUSH(out, file);
	}
}

static void put_pages(struct new_note *note, const struct pages *pages)
{
	note_put_number(note, pages->count);
	for (const struct page *page = pages->items; page < pages->items + pages->count; page++) {
		note_put_text(note, page->first);
		note_put_text(note, page->listed ? page->at : NULL);
		note_put(note, &page->hash, sizeof(page->hash));
	}
}

static void take_pages(struct note *note, struct pages *out)
{
	for (uint64_t left = note_take_number(note); left && !note->spoilt; left--) {
		struct page page = { note_take_text(note) };
		page.at = take_text_or_null(note);
		page.listed = page.at != NULL;
		note_take(note, &page.hash, sizeof(page.hash));
		pages_add(out, page);
	}
}

/* Other users can read a card, and a stranger may have made it, so it holds no dataset's name. */
static char *hash_of_dataset(const char *dataset)
{
	return str_format("%016" PRIx64, hash_short(dataset, strlen(dataset)));
}

static json_t *read_card(const char *folder)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	access_get_attribute(folder, CARD_ATTRIBUTE, &text);
	return json_parse_object(&text);
}

/* The facts that both the card and the note hold. A new "id" ties the two together. */
static json_t *describe(struct baseline_name name, const struct baseline *baseline)
{
	SCOPED(str_drop) char *dataset = hash_of_dataset(name.dataset);
	char id[TOKEN_SIZE];
	random_token(id);
	json_t *facts = memory_check(json_pack("{ss ss sb sb so}", "id", id, "dataset", dataset,
					       "tree", baseline->tree, "loaded", baseline->loaded,
					       "scope", scope_to_json(&baseline->scope)));
	record_set(facts, "version", baseline->version);
	record_set(facts, "newest", baseline->newest);
	record_set_flag(facts, "borrowed", baseline->borrowed);
	return facts;
}

static void take_facts(const json_t *facts, struct baseline *out)
{
	const char *newest = record_text(facts, "newest");
	if (!out->version)
		out->version = str_copy(record_text(facts, "version"));
	str_replace(&out->newest, str_copy(newest ? newest : out->version));
	out->tree = record_flag(facts, "tree");
	out->loaded = record_flag(facts, "loaded");
	out->borrowed = record_flag(facts, "borrowed");
	scope_release(&out->scope);
	scope_from_json(json_object_get(facts, "scope"), &out->scope);
}

/* Returns the note's facts, which a note from dsver 2.0 lacks. */
static json_t *read_note(struct baseline_name name, struct baseline *out)
{
	SCOPED(last_load_release) struct last_load last = { 0 };
	SCOPED(selection_release) struct selection selection = { 0 };
	struct note *note = &out->note;
	last_load_read(name.folder, &last);
	if (!note_read((struct note_name){ name.folder, name.dataset }, note) ||
	    !str_equal(note_take_text(note), last.token) ||
	    note_take_number(note) != identity_of(name.folder))
		return NULL;
	out->version = str_copy(take_text_or_null(note));
	out->newest = str_copy(out->version);
	out->listed = out->version != NULL;
	out->tree = note_take_number(note);
	out->loaded = out->as_loaded = note_take_number(note);
	out->unfinished = note_take_number(note);
	take_strings(note, &selection.include);
	take_strings(note, &selection.exclude);
	scope_set(&out->scope, &selection);
	take_files(note, &out->files);
	take_pages(note, &out->pages);
	take_files(note, &out->others);
	if (note->spoilt) {
		baseline_release(out);
		return NULL;
	}
	json_t *facts = json_loads(note_take_text(note), 0, NULL);
	if (facts)
		take_facts(facts, out);
	return facts;
}

void baseline_read(struct baseline_name name, struct baseline *out)
{
	json_auto_t *facts = read_note(name, out), *card = read_card(name.folder);
	SCOPED(str_drop) char *dataset = hash_of_dataset(name.dataset);
	bool is_ours = str_equal(record_text(card, "dataset"), dataset);
	bool agrees = str_equal(record_text(card, "id"), record_text(facts, "id"));
	if (card && !agrees && (is_ours || out->loaded))
		baseline_release(out);
	if (is_ours && !agrees)
		take_facts(card, out);
	out->has_card = is_ours;
}

bool baseline_find_loaded(const char *folder, char **dataset, char **location)
{
	SCOPED(last_load_release) struct last_load last = { 0 };
	last_load_read(folder, &last);
	*dataset = str_copy(*last.dataset ? last.dataset : NULL);
	*location = str_copy(*last.location ? last.location : NULL);
	return *dataset != NULL;
}

/* The baseline of whichever dataset was last loaded there. */
static void read_last_load(const char *folder, struct baseline *out)
{
	SCOPED(last_load_release) struct last_load last = { 0 };
	last_load_read(folder, &last);
	if (*last.dataset)
		baseline_read((struct baseline_name){ folder, last.dataset }, out);
	json_auto_t *card = out->version ? NULL : read_card(folder);
	if (card)
		take_facts(card, out);
}

static struct error *ask_for_files(const struct baseline *baseline, struct informant informant,
				   struct reply *out)
{
	return inquire(informant,
		       (struct inquiry){ baseline->version, &baseline->scope,
					 .needs_hashes = !baseline->listed, baseline->tree,
					 !baseline->tree },
		       out);
}

static void take_reply(struct reply *reply, struct baseline *baseline)
{
	if (baseline->listed || !reply->exists || reply->tree != baseline->tree)
		return;
	filelist_absorb(&baseline->files, &reply->files);
	baseline->listed = true;
}

/* Compares the files, since two datasets may have different versions of the same name. */
static bool has_files(const struct baseline *baseline, const struct filelist *files)
{
	EACH_FILE (file, files) {
		const struct file *known = filelist_find(&baseline->files, file->path);
		enum change change;
		if (baseline->listed && (!known || file_change(known, file, &change)))
			return false;
	}
	return true;
}

struct error *baseline_find(struct baseline_name name, struct informant informant,
			    struct baseline *out)
{
	SCOPED(baseline_release) struct baseline other = { 0 };
	SCOPED(reply_release) struct reply reply = { 0 };
	baseline_read(name, out);
	if (out->version || out->unfinished || !informant.answer)
		return NULL;
	read_last_load(name.folder, &other);
	if (!other.version || !other.loaded || name_time(other.version) == TIME_NONE)
		return NULL;
	TRY(ask_for_files(&other, informant, &reply));
	out->is_extract = reply.tree && !other.tree;
	if (!reply.exists || reply.tree != other.tree || !has_files(&other, &reply.files))
		return NULL;
	take_reply(&reply, &other);
	/* A mirror keeps the same files in other objects. */
	pages_release(&other.pages);
	other.borrowed = true;
	baseline_release(out);
	*out = other;
	other = (struct baseline){ 0 };
	return NULL;
}

struct error *baseline_complete(struct baseline *baseline, struct informant informant)
{
	SCOPED(reply_release) struct reply reply = { 0 };
	if (baseline->listed || !baseline->version)
		return NULL;
	TRY(ask_for_files(baseline, informant, &reply));
	take_reply(&reply, baseline);
	return NULL;
}

/* If the old card cannot be replaced or removed, the facts get that card's id. */
static void write_card(const char *folder, const struct baseline *baseline, json_t *facts)
{
	SCOPED(str_drop) char *text = memory_check(json_dumps(facts, JSON_COMPACT));
	if (baseline->loaded && !baseline->unfinished && !baseline->borrowed &&
	    !access_set_attribute(folder, CARD_ATTRIBUTE, text))
		access_set_attribute(folder, CARD_ATTRIBUTE, NULL);
	json_auto_t *card = read_card(folder);
	record_set(facts, "id", record_text(card, "id"));
}

/* Loading one dataset over another makes all that was known of the folder untrue. */
static struct error *note_load(struct baseline_name name, struct last_load *last, char *token)
{
	bool is_same = str_equal(last->dataset, name.dataset);
	if (is_same && (!name.location || str_equal(last->location, name.location)))
		return NULL;
	if (!is_same) {
		random_token(token);
		last->token = token;
	}
	struct new_note *note = note_begin((struct note_name){ name.folder, LAST_LOAD });
	note_put_text(note, name.dataset);
	note_put_text(note, last->token);
	note_put_text(note, name.location);
	return note_finish(note);
}

struct error *baseline_write(struct baseline_name name, const struct baseline *baseline)
{
	SCOPED(last_load_release) struct last_load last = { 0 };
	json_auto_t *facts = describe(name, baseline);
	char token[TOKEN_SIZE];
	last_load_read(name.folder, &last);
	if ((baseline->loaded || baseline->unfinished) && !baseline->borrowed)
		TRY(note_load(name, &last, token));
	write_card(name.folder, baseline, facts);

	/* Some facts repeat, since a note of dsver 2.0 is the same but for the last text. */
	static const struct selection everything;
	const struct selection *first =
		baseline->scope.count ? &baseline->scope.items->selection : &everything;
	SCOPED(str_drop) char *text = memory_check(json_dumps(facts, JSON_COMPACT));
	struct new_note *note = note_begin((struct note_name){ name.folder, name.dataset });
	note_put_text(note, last.token);
	note_put_number(note, identity_of(name.folder));
	note_put_text(note, baseline->listed ? baseline->version : NULL);
	note_put_number(note, baseline->tree);
	note_put_number(note, baseline->as_loaded);
	note_put_number(note, baseline->unfinished);
	put_strings(note, &first->include);
	put_strings(note, &first->exclude);
	put_files(note, &baseline->files, baseline->placings);
	put_pages(note, &baseline->pages);
	put_files(note, &baseline->others, NULL);
	note_put_text(note, text);
	return note_finish(note);
}

void baseline_record(struct baseline_name name, const struct baseline *baseline)
{
	SCOPED(error_drop) struct error *err = baseline_write(name, baseline);
	if (err)
		report_warning("%s", err->message);
}

void baseline_rescope(struct baseline_name name, struct baseline *baseline,
		      const struct selection *selection)
{
	scope_set(&baseline->scope, selection);
	json_auto_t *scope = scope_to_json(&baseline->scope);
	if (json_dumpb(scope, NULL, 0, JSON_COMPACT) <= ROOM_FOR_SCOPE)
		baseline_record(name, baseline);
}

void baseline_forget(struct baseline_name name)
{
	note_forget((struct note_name){ name.folder, name.dataset });
	access_set_attribute(name.folder, CARD_ATTRIBUTE, NULL);
}

void baseline_release(struct baseline *baseline)
{
	free(baseline->version);
	free(baseline->newest);
	scope_release(&baseline->scope);
	filelist_release(&baseline->files);
	pages_release(&baseline->pages);
	filelist_release(&baseline->others);
	note_release(&baseline->note);
	*baseline = (struct baseline){ 0 };
}

void baseline_narrow(const struct baseline *baseline, struct content *content)
{
	SUBSET(covered, content->files);
	EACH_FILE (file, content->files)
		subset_set(&covered, file,
			   scope_takes(&baseline->scope, file) ||
				   filelist_find(&baseline->files, file->path));
	content_narrow(content, &covered);
}

void baseline_want_pages(const struct baseline *baseline, struct pages *pages)
{
	scope_want_pages(&baseline->scope, pages);
	for (size_t i = 0; scope_is_partial(&baseline->scope) && i < baseline->files.count; i++)
		pages_want_path(pages, baseline->files.items[i].path);
}

struct error *baseline_lend_pages(const struct baseline *baseline, struct version *version)
{
	const struct filelist *files = &baseline->files;
	const struct page *known = baseline->pages.items, *end = known + baseline->pages.count;
	for (size_t i = 0; i < version->pages.count; i++) {
		struct page *page = &version->pages.items[i];
		while (known < end && strcmp(known->first, page->first) < 0)
			known++;
		if (page->listed || known == end || !str_equal(known->at, page->at) ||
		    !hash_equal(known->hash, page->hash))
			continue;
		size_t first = filelist_lower_bound(files, page->first);
		size_t past = known + 1 < end ? filelist_lower_bound(files, known[1].first)
					      : files->count;
		if (past - first != page->entries)
			continue;
		for (size_t j = first; j < past; j++)
			TRY(filelist_add_any(&version->files, files->items[j]));
		page->listed = page->wanted = true;
	}
	page_type_addresses(version->layout, &version->files);
	return NULL;
}

/* A version's name may have been used again, but then the files have other stamps. */
void baseline_lend_hashes(const struct baseline *baseline, const char *version,
			  struct filelist *files)
{
	for (size_t i = 0; str_equal(baseline->version, version) && i < files->count; i++) {
		struct file *file = &files->items[i];
		const struct file *known = file->hashed || !file->stamp
						   ? NULL
						   : filelist_find(&baseline->files, file->path);
		if (known && known->hashed && known->size == file->size &&
		    str_equal(known->stamp, file->stamp)) {
			file->hash = known->hash;
			file->hashed = true;
		}
	}
}
