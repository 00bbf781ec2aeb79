#include "core/pool/tripwire.h"

#include <strings.h>

#include "base/path.h"

/* It sorts before the pool, so even a reader that stops after a few rows meets it. */
#define TRIPWIRE "USE-DSVER-RESOLVE"

static const char *const formats[] = { ".parquet", ".parq",    ".pq",	  ".csv", ".tsv",
				       ".json",	   ".jsonl",   ".ndjson", ".orc", ".avro",
				       ".arrow",   ".feather", ".ipc",	  NULL };
static const char *const codecs[] = { ".snappy", ".gz",	 ".gzip", ".zst",     ".zstd",
				      ".bz2",	 ".lz4", ".xz",	  ".deflate", NULL };

/* Moves *end back over the extension before it, if that is one of these. */
static bool take_extension(const char *suffix, const char **end, const char *const *choices)
{
	for (; *choices; choices++) {
		size_t length = strlen(*choices);
		if ((size_t)(*end - suffix) >= length &&
		    !strncasecmp(*end - length, *choices, length)) {
			*end -= length;
			return true;
		}
	}
	return false;
}

void tripwires_want(struct strlist *wanted, const char *suffix)
{
	/* As in .csv.gz and .snappy.parquet, but without the numbers that may stand before them. */
	const char *start = suffix + strlen(suffix);
	take_extension(suffix, &start, codecs);
	if (!take_extension(suffix, &start, formats))
		return;
	take_extension(suffix, &start, codecs);
	SCOPED(str_drop) char *name = str_format(TRIPWIRE "%s", start);
	if (strlist_find(wanted, name) < 0) {
		strlist_take(wanted, TAKE(name));
		strlist_sort(wanted);
	}
}

struct error *tripwires_lay(const struct dataset *dataset, const struct strlist *wanted)
{
	/* It is not gzip, no line is UTF-8, and no usual delimiter gives equal rows. */
	static const char text[] = "\x1f\x8b\x08\xff\n"
				   "\xff A glob over this table, as it is stored, would mix all "
				   "its versions;\tread the "
				   "files from 'dsver resolve --files' | see dsver-layouts(7).\n";
	SCOPED(strlist_release) struct strlist there = { 0 };
	if (wanted->count > 1)
		TRY(store_list_names(dataset->store, RECORDS_DIR, &there));
	for (size_t i = 0; i < wanted->count; i++) {
		SCOPED(str_drop) char *key = path_join(RECORDS_DIR, wanted->items[i]);
		if (strlist_find(&there, wanted->items[i]) < 0)
			TRY(error_ignore(store_put(dataset->store, key, text, sizeof(text) - 1,
						   WRITE_CREATE),
					 ERR_CONFLICT));
	}
	return NULL;
}

struct error *tripwires_remove(const struct dataset *dataset)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(store_list_names(dataset->store, RECORDS_DIR, &names));
	for (size_t i = 0; i < names.count; i++) {
		SCOPED(str_drop) char *key = path_join(RECORDS_DIR, names.items[i]);
		if (str_after(names.items[i], TRIPWIRE "."))
			TRY(store_remove(dataset->store, key));
	}
	return NULL;
}

static struct error *stop_at_file(const char *name, const struct store_info *info, void *found)
{
	(void)name;
	if (info->kind == STORE_DIR)
		return NULL;
	*(bool *)found = true;
	return error_stop();
}

struct error *tripwires_remove_if_pool_empty(const struct dataset *dataset)
{
	bool found = false;
	TRY(store_walk(dataset->store, OBJECTS_DIR, stop_at_file, &found));
	return found ? NULL : tripwires_remove(dataset);
}
