#include "core/layout/rerun.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "core/dataset/fields.h"
#include "core/pool/damage.h"

struct error *rerun_note_file(struct logbook *logbook, const struct content *content,
			      const struct file *file, const char *object, const char *stamp,
			      uint64_t bytes)
{
	json_auto_t *line = logbook_line("file", content, file);
	record_set(line, "at", object);
	record_set(line, "stamp", *stamp ? stamp : NULL);
	logbook_add(logbook, file, line, bytes);
	return logbook_write_if_due(logbook);
}

/* The collector spares only objects that bear a suspended token, whoever has noted them. */
const struct inventory_item *rerun_find_object(const struct logbook *logbook, const json_t *line)
{
	const struct layout_target *to = &logbook->writer->to;
	const char *name = record_text(line, "at");
	if (!notes_token_among(to->resumed, name) || damage_covers_object(to->shunned, name))
		return NULL;
	SCOPED(str_drop) char *key = object_key(name);
	const struct inventory_item *item = inventory_find(&logbook->earlier.objects, key);
	return item && !item->special && !item->symlinked && !item->cold ? item : NULL;
}

bool rerun_has_file(const struct logbook *logbook, const json_t *line, const struct file *file)
{
	const struct inventory_item *item =
		logbook_fits(line, "file", file) ? rerun_find_object(logbook, line) : NULL;
	const char *stamp = record_text(line, "stamp");
	return item && item->size == record_number(line, "size") &&
	       (!stamp || str_equal(stamp, item->stamp));
}

/* Nothing was flushed, so after a power cut a local file may have its size but not its bytes. */
static struct error *check_if_local(struct store *pool, struct file object, bool *is_whole)
{
	*is_whole = true;
	if (!store_traits(pool)->local)
		return NULL;
	SCOPED(content_drop)
	struct content *content = content_of_place((struct place){ pool, "" },
						   &(struct filelist){ &object, 1 }, true);
	struct error *err = content_hash(content, &object);
	*is_whole = !err;
	return error_ignore(err, ERR_DAMAGED, ERR_DENIED);
}

struct error *rerun_take_file(struct logbook *logbook, struct content *content,
			      const struct file *file, struct placings *placings, bool *done)
{
	json_auto_t *lines = notes_about(&logbook->earlier, file->path);
	struct file object = { file->path, .size = file->size, .hashed = true };
	const json_t *line = NULL;
	for (size_t i = 0; !*done && (line = json_array_get(lines, i)); i++) {
		object.at = (struct address){ record_text(line, "at"), ADDRESS_OBJECT };
		if (rerun_has_file(logbook, line, file) && logbook_is_of(line, content, file) &&
		    record_hash(line, &object.hash))
			TRY(check_if_local(logbook->deposit->store, object, done));
	}
	if (!*done)
		return NULL;
	SCOPED(str_drop) char *dir = path_dir(file->path);
	TRY(deposit_prepare_dir(logbook->deposit, dir, file->dir_withheld));
	logbook_learn_hash(content, file, object.hash);
	logbook_take(logbook, object.at.text, file->size);
	placings_set(placings, file, record_text(line, "stamp"), object.at);
	return NULL;
}

/* To download a file just to compare it would cost what there is to gain. */
static bool is_worth_hashing(const struct logbook *logbook, const struct content *content,
			     const struct file *file)
{
	if (file->hashed || !content_can_hash(content) || logbook_is_download(content))
		return false;
	json_auto_t *lines = notes_about(&logbook->earlier, file->path);
	const json_t *line;
	for (size_t i = 0; (line = json_array_get(lines, i)); i++)
		if (record_number(line, "size") == file->size &&
		    rerun_has_file(logbook, line, file))
			return true;
	return false;
}

struct taking {
	struct logbook *logbook;
	struct content *content;
	const struct subset *left;
	struct placings *placings;
};

static struct error *take_if_left(size_t index, void *arg)
{
	const struct taking *taking = arg;
	const struct file *file = &taking->content->files->items[index];
	bool done = false;
	if (!content_wants(taking->left, file))
		return NULL;
	TRY(interrupt_check());
	TRY(rerun_take_file(taking->logbook, taking->content, file, taking->placings, &done));
	subset_set(taking->left, file, !done);
	report_progress(done ? file->size : 0);
	return NULL;
}

struct error *rerun_take_files(struct logbook *logbook, struct content *content,
			       const struct subset *left, struct placings *placings)
{
	if (!logbook->earlier.count || !content->listed)
		return NULL;
	SUBSET(candidates, content->files);
	EACH_FILE (file, content->files)
		subset_set(&candidates, file,
			   content_wants(left, file) && is_worth_hashing(logbook, content, file));
	TRY(content_hash_some(content, &candidates));
	return pool_for(content->files->count, pool_busy_width(8, false), take_if_left,
			&(struct taking){ logbook, content, left, placings });
}
