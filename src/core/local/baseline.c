#include "core/local/baseline.h"

#include <sys/stat.h>

#include "base/access.h"
#include "base/report.h"

enum {
	IS_DIR = 1,
	EXECUTABLE = 2,
	HASHED = 4,
	EXCLUDED = 8
};

/* Which dataset was last loaded into a folder. The token changes whenever that does. */
struct last_load {
	struct note note;
	const char *dataset, *token;
};

static struct note_name last_load_name(const char *folder)
{
	return (struct note_name){ folder, "last load" };
}

static void last_load_read(const char *folder, struct last_load *out)
{
	bool found = note_read(last_load_name(folder), &out->note);
	out->dataset = found ? note_take_text(&out->note) : "";
	out->token = found ? note_take_text(&out->note) : "";
}

static void last_load_release(struct last_load *last)
{
	note_release(&last->note);
}

/* An editor saves a file by replacing it, so only a directory can be told from a later one. */
static uint64_t identity_of(const char *folder)
{
	struct stat status;
	return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) ? access_identity(folder) : 0;
}

static void put_strings(struct buffer *body, const struct strlist *list)
{
	note_put_number(body, list->count);
	for (size_t i = 0; i < list->count; i++)
		note_put_text(body, list->items[i]);
}

static void take_strings(struct note *note, struct strlist *out)
{
	for (uint64_t left = note_take_number(note); left && !note->spoilt; left--)
		strlist_add(out, note_take_text(note));
}

static void put_files(struct buffer *body, const struct filelist *files)
{
	note_put_number(body, files->count);
	for (const struct file *file = files->items; file < files->items + files->count; file++) {
		uint8_t bits[] = { (uint8_t)(file->is_dir * IS_DIR | file->executable * EXECUTABLE |
					     file->hashed * HASHED | file->excluded * EXCLUDED),
				   file->withheld, file->dir_withheld };
		buffer_add(body, bits, sizeof(bits));
		buffer_add(body, &file->hash, sizeof(file->hash));
		note_put_number(body, file->size);
		note_put_text(body, file->path);
		note_put_text(body, file->stamp);
		note_put_text(body, file->at);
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
				     .excluded = bits[0] & EXCLUDED,
				     .withheld = bits[1],
				     .dir_withheld = bits[2] };
		note_take(note, &file.hash, sizeof(file.hash));
		file.size = note_take_number(note);
		file.path = note_take_text(note);
		file.stamp = take_text_or_null(note);
		file.at = take_text_or_null(note);
		ARRAY_PUSH(out, file);
	}
}

static void put_pages(struct buffer *body, const struct pages *pages)
{
	note_put_number(body, pages->count);
	for (const struct page *page = pages->items; page < pages->items + pages->count; page++) {
		note_put_text(body, page->first);
		note_put_text(body, page->listed ? page->at : NULL);
		buffer_add(body, &page->hash, sizeof(page->hash));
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

static void read_if_current(struct baseline_name name, const char *token, struct baseline *out)
{
	struct note *note = &out->note;
	if (!note_read((struct note_name){ name.folder, name.dataset }, note) ||
	    !str_equal(note_take_text(note), token) ||
	    note_take_number(note) != identity_of(name.folder))
		return;
	out->version = take_text_or_null(note);
	out->tree = note_take_number(note);
	out->loaded = note_take_number(note);
	out->unfinished = note_take_number(note);
	take_strings(note, &out->selection.include);
	take_strings(note, &out->selection.exclude);
	take_files(note, &out->files);
	take_pages(note, &out->pages);
	take_files(note, &out->others);
	if (note->spoilt)
		baseline_release(out);
}

void baseline_read(struct baseline_name name, struct baseline *out)
{
	SCOPED(last_load_release) struct last_load last = { 0 };
	last_load_read(name.folder, &last);
	read_if_current(name, last.token, out);
}

bool baseline_read_last_loaded(struct baseline_name name, struct baseline *out)
{
	SCOPED(last_load_release) struct last_load last = { 0 };
	last_load_read(name.folder, &last);
	if (!*last.dataset || str_equal(last.dataset, name.dataset))
		return false;
	read_if_current((struct baseline_name){ name.folder, last.dataset }, last.token, out);
	return true;
}

struct error *baseline_write(struct baseline_name name, const struct baseline *baseline)
{
	SCOPED(last_load_release) struct last_load last = { 0 };
	SCOPED(buffer_release) struct buffer body = { 0 };
	char token[TOKEN_SIZE];
	last_load_read(name.folder, &last);
	/* Loading one dataset over another makes all that was known of the folder untrue. */
	if ((baseline->loaded || baseline->unfinished) && !str_equal(last.dataset, name.dataset)) {
		random_token(token);
		last.token = token;
		note_put_text(&body, name.dataset);
		note_put_text(&body, token);
		TRY(note_write(last_load_name(name.folder), &body));
		buffer_clear(&body);
	}
	note_put_text(&body, last.token);
	note_put_number(&body, identity_of(name.folder));
	note_put_text(&body, baseline->version);
	note_put_number(&body, baseline->tree);
	note_put_number(&body, baseline->loaded);
	note_put_number(&body, baseline->unfinished);
	put_strings(&body, &baseline->selection.include);
	put_strings(&body, &baseline->selection.exclude);
	put_files(&body, &baseline->files);
	put_pages(&body, &baseline->pages);
	put_files(&body, &baseline->others);
	return note_write((struct note_name){ name.folder, name.dataset }, &body);
}

void baseline_record(struct baseline_name name, const struct baseline *baseline)
{
	SCOPED(error_drop) struct error *err = baseline_write(name, baseline);
	if (err)
		report_warning("%s", err->message);
}

void baseline_forget(struct baseline_name name)
{
	note_forget((struct note_name){ name.folder, name.dataset });
}

void baseline_release(struct baseline *baseline)
{
	selection_release(&baseline->selection);
	filelist_release(&baseline->files);
	pages_release(&baseline->pages);
	filelist_release(&baseline->others);
	note_release(&baseline->note);
	*baseline = (struct baseline){ 0 };
}

struct error *baseline_lend_pages(const struct baseline *baseline, struct version *version)
{
	const struct page *known = baseline->pages.items, *end = known + baseline->pages.count;
	for (size_t i = 0; i < version->pages.count; i++) {
		struct page *page = &version->pages.items[i];
		while (known < end && strcmp(known->first, page->first) < 0)
			known++;
		size_t first = filelist_lower_bound(&baseline->files, page->first);
		if (page->listed || known == end || !str_equal(known->at, page->at) ||
		    !hash_equal(known->hash, page->hash) ||
		    page->entries > baseline->files.count - first)
			continue;
		for (size_t j = first; j < first + page->entries; j++) {
			struct file file = baseline->files.items[j];
			file.excluded = false;
			TRY(filelist_add_any(&version->files, file));
		}
		page->listed = page->wanted = true;
	}
	return NULL;
}

/* The name may have been used again, but then the files have other stamps. */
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
