#include "core/local/salvage.h"

#include <sys/stat.h>

#include "base/path.h"
#include "core/dataset/fields.h"
#include "core/local/changes.h"

/* Its size tells this UNFINISHED_FILE from an update's, which has at most one byte. */
static const char mark[] =
	"This folder was salvaged from a damaged version, and lacks some of its files.\n"
	"Once the version is repaired, 'dsver load --update' completes the folder.\n"
	"To save the folder without those files, delete this one.\n";

void salvage_prepare(struct version *version)
{
	version->pages.may_be_lost = true;
}

void salvage_note_pages(const struct version *version, json_t *lost)
{
	const struct pages *pages = &version->pages;
	for (size_t i = 0; i < pages->count; i++) {
		const struct page *page = &pages->items[i];
		if (!page->lost)
			continue;
		json_t *entry = memory_check(json_object());
		record_set_number(entry, "files", page->totals.files);
		record_set(entry, "first", page->first);
		record_set(entry, "before", i + 1 < pages->count ? page[1].first : NULL);
		json_array_append_new(lost, entry);
	}
}

static struct error *leave_out(struct content *content, const struct subset *damaged, json_t *lost)
{
	SUBSET(sound, content->files);
	EACH_FILE (file, content->files) {
		subset_set(&sound, file, !content_wants(damaged, file));
		if (subset_has(&sound, file))
			continue;
		json_t *entry = memory_check(json_object());
		record_set(entry, "path", file->path);
		record_set_number(entry, "size", file->size);
		json_array_append_new(lost, entry);
	}
	content_narrow(content, &sound);
	if (!json_array_size(lost) || !content->version)
		return NULL;
	/* The files of a version that a prune has removed meanwhile are not damaged. */
	return error_ignore(version_confirm(content->dataset, content->version,
					    error_new(ERR_DAMAGED, "files are lost")),
			    ERR_DAMAGED);
}

static struct error *check_file(struct content *content, const struct file *file, void *damaged)
{
	struct error *err = content_hash(content, file);
	subset_set(damaged, file, error_catch(&err, ERR_DAMAGED));
	return err;
}

struct error *salvage_screen(struct content *content, json_t *lost)
{
	if (!content->tree || !content->rereadable)
		return NULL;
	SUBSET(damaged, content->files);
	TRY(content_each(content, NULL, store_traits(content->dataset->store)->width, check_file,
			 &damaged));
	return leave_out(content, &damaged, lost);
}

struct error *salvage_settle(struct content *content, const struct subset *left,
			     struct store *payload, json_t *lost)
{
	TRY(leave_out(content, left, lost));
	if (!json_array_size(lost))
		return NULL;
	if (!filelist_totals(content->files).files)
		return error_new(ERR_DAMAGED, "all of the files are damaged");
	return store_write_bytes(payload, UNFINISHED_FILE,
				 &(struct store_write){ .exported = true },
				 (struct span){ mark, strlen(mark) });
}

bool salvage_has_marked(const char *dir)
{
	SCOPED(str_drop) char *path = path_join(dir, UNFINISHED_FILE);
	struct stat status;
	return stat(path, &status) == 0 && status.st_size == sizeof(mark) - 1;
}

uint64_t salvage_count(const json_t *lost)
{
	uint64_t count = 0;
	for (size_t i = 0; i < json_array_size(lost); i++) {
		const json_t *entry = json_array_get(lost, i);
		count += record_text(entry, "path") ? 1 : record_number(entry, "files");
	}
	return count;
}
