#include "core/mirror/ledger.h"

#include "base/path.h"
#include "core/dataset/keyring.h"
#include "core/dataset/name.h"
#include "core/version/gap.h"

/* Between the three parts of an entry, in the record and in a note's name. */
#define SEPARATOR "_"

void ledger_release(struct ledger *ledger)
{
	free(ledger->key);
	record_release(&ledger->stored);
	strlist_release(&ledger->notes);
	json_decref(ledger->entries);
	json_decref(ledger->gaps);
	json_decref(ledger->header);
}

/* The result is no longer than `text`, so that a short hash stays short. */
static char *disguise(const struct dataset *mirror, const char *text)
{
	char disguised[HASH_TEXT_SIZE];
	if (!dataset_is_encrypted(mirror))
		return str_copy(text);
	hash_format(keyring_disguise(mirror, hash_of(text, strlen(text))), disguised);
	return str_slice(disguised, LESSER(strlen(text), strlen(disguised)));
}

void ledger_disguise(const struct ledger *ledger, json_t *fingerprints)
{
	const char *name;
	json_t *fingerprint;
	json_object_foreach (fingerprints, name, fingerprint) {
		if (!json_is_string(fingerprint))
			continue;
		SCOPED(str_drop)
		char *text = disguise(ledger->dataset, json_string_value(fingerprint));
		json_object_set_new(fingerprints, name, json_string(text));
	}
}

char *ledger_digest(const struct dataset *mirror, const struct filelist *files)
{
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	char text[HASH_TEXT_SIZE];
	if (filelist_totals(files).unhashed)
		return str_copy("");
	EACH_FILE (file, files) {
		if (file->is_dir)
			continue;
		hasher_add(hasher, file->path, strlen(file->path) + 1);
		hasher_add(hasher, &file->hash, sizeof(file->hash));
	}
	hash_format(hasher_result(hasher), text);
	return disguise(mirror, text);
}

struct ledger_entry ledger_get(const struct ledger *ledger, const char *name)
{
	struct ledger_entry entry = { "", "", "" };
	json_t *parts = json_object_get(ledger->entries, name);
	if (parts)
		json_unpack(parts, "[sss]", &entry.theirs, &entry.ours, &entry.digest);
	return entry;
}

bool ledger_proves_by_age(const struct ledger *ledger, const char *name, int64_t written)
{
	const struct file *entry = filelist_find(&ledger->stored.files, name);
	return !dataset_is_encrypted(ledger->dataset) && entry && entry->stamp && *entry->stamp &&
	       !strstr(entry->stamp, SEPARATOR) && written <= ledger->written &&
	       gaps_span(ledger->gaps, name);
}

void ledger_set(struct ledger *ledger, const char *name, struct ledger_entry entry)
{
	json_object_set_new(ledger->entries, name,
			    json_pack("[sss]", entry.theirs, entry.ours, entry.digest));
}

void ledger_forget(struct ledger *ledger, const char *name)
{
	json_object_del(ledger->entries, name);
}

void ledger_trim(struct ledger *ledger, const json_t *theirs, const json_t *ours)
{
	const char *name;
	json_t *entry;
	void *next;
	json_object_foreach_safe (ledger->entries, next, name, entry) {
		if (!json_object_get(theirs, name) && !json_object_get(ours, name))
			ledger_forget(ledger, name);
	}
}

/* A prune that is under way still has its tombstone, and one that is done has left a gap. */
void ledger_account_for(struct ledger *ledger, const struct listing *now)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	listing_names(ledger->entries, &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		struct ledger_entry had = ledger_get(ledger, name);
		if (!*had.ours || record_text(now->fingerprints, name))
			continue;
		had.ours = "";
		if (json_object_get(now->outcomes, name) || gaps_span(ledger->gaps, name))
			ledger_set(ledger, name, had);
		else
			ledger_forget(ledger, name);
	}
}

static char *format_entry(struct ledger_entry entry)
{
	return str_format("%s" SEPARATOR "%s" SEPARATOR "%s", entry.theirs, entry.ours,
			  entry.digest);
}

/*
 * Skips an entry from dsver 2.0, which lacks the three parts. From another source's ledger,
 * `theirs` is dropped, since it is a fingerprint of that other source's version.
 */
static void take_entry(struct ledger *ledger, const char *name, const char *text, bool is_own)
{
	SCOPED(str_drop) char *copy = str_copy(text);
	char *rest = copy;
	const char *theirs = strsep(&rest, SEPARATOR), *ours = strsep(&rest, SEPARATOR);
	if (rest && is_own)
		ledger_set(ledger, name, (struct ledger_entry){ theirs, ours, rest });
	else if (rest && *rest)
		ledger_set(ledger, name, (struct ledger_entry){ "", ours, rest });
}

/* A ledger that is damaged proves nothing, and is written anew. */
static struct error *read_record(struct ledger *ledger, const char *key, bool is_own)
{
	SCOPED(record_release) struct record other = { 0 };
	struct record *record = is_own ? &ledger->stored : &other;
	struct error *err = record_read(ledger->dataset->store, key, RECORD_WHOLE, record);
	if (err)
		record_release(record);
	EACH_FILE (entry, &record->files)
		take_entry(ledger, entry->path, entry->stamp, is_own);
	return error_ignore(err, ERR_DAMAGED);
}

/* A note is called LEDGER.NAME_ENTRY, and so sorts after its ledger. */
static struct error *read_files(struct ledger *ledger, const struct strlist *files, bool own)
{
	for (size_t i = 0; i < files->count; i++) {
		const char *id = str_after(files->items[i], LEDGER_PREFIX);
		SCOPED(str_drop) char *key = path_join(RECORDS_DIR, files->items[i]);
		if (!id || own != (str_after(key, ledger->key) != NULL))
			continue;
		const char *dot = strchr(id, '.');
		SCOPED(str_drop) char *name = dot ? name_leading(dot + 1) : NULL;
		if (!dot)
			TRY(read_record(ledger, key, own));
		if (name)
			take_entry(ledger, name, str_after(dot + 1 + strlen(name), SEPARATOR), own);
		if (name && own)
			strlist_add(&ledger->notes, key);
	}
	return NULL;
}

struct finding_files {
	struct ledger *ledger;
	struct strlist *names;
};

static struct error *note_file(const char *name, const struct store_info *info, void *arg)
{
	const struct finding_files *finding = arg;
	strlist_add(finding->names, name);
	if (str_after(name, GAP_PREFIX))
		json_array_append_new(finding->ledger->gaps, json_string(name));
	if (str_equal(name, path_base(finding->ledger->key)))
		finding->ledger->written = info->modified;
	return NULL;
}

struct error *ledger_open(struct dataset *mirror, const char *source_id, struct ledger *out)
{
	SCOPED(strlist_release) struct strlist files = { 0 };
	SCOPED(str_drop) char *id = disguise(mirror, source_id);
	*out = (struct ledger){ mirror, str_format(RECORDS_DIR "/" LEDGER_PREFIX "%s", id),
				.entries = json_object(), .gaps = json_array(),
				.header = record_header("mirror", NULL) };
	TRY(store_list(mirror->store, RECORDS_DIR, &(struct store_query){ .details = true },
		       note_file, &(struct finding_files){ out, &files }));
	strlist_sort(&files);
	if (strlist_find(&files, path_base(out->key)) < 0)
		TRY(read_files(out, &files, false));
	TRY(read_files(out, &files, true));
	json_object_update_missing(out->header, out->stored.header);
	/* Only dsver 2.0 sets this flag, and it would be untrue of the ledger that we write. */
	json_object_del(out->header, "open");
	return NULL;
}

struct error *ledger_note(struct ledger *ledger, const char *name, struct ledger_entry entry)
{
	SCOPED(str_drop) char *text = format_entry(entry);
	SCOPED(str_drop) char *key = str_format("%s.%s" SEPARATOR "%s", ledger->key, name, text);
	ledger_set(ledger, name, entry);
	strlist_add(&ledger->notes, key);
	return store_touch(ledger->dataset->store, key);
}

bool ledger_has_changed(const struct ledger *ledger)
{
	const struct filelist *stored = &ledger->stored.files;
	bool same = !ledger->notes.count && stored->count == json_object_size(ledger->entries) &&
		    json_equal(ledger->header, ledger->stored.header);
	for (size_t i = 0; same && i < stored->count; i++) {
		SCOPED(str_drop)
		char *text = format_entry(ledger_get(ledger, stored->items[i].path));
		same = str_equal(text, stored->items[i].stamp);
	}
	return !same;
}

struct error *ledger_write(struct ledger *ledger)
{
	SCOPED(record_release) struct record record = { json_incref(ledger->header) };
	SCOPED(strlist_release) struct strlist names = { 0 };
	listing_names(ledger->entries, &names);
	for (size_t i = 0; i < names.count; i++) {
		SCOPED(str_drop) char *text = format_entry(ledger_get(ledger, names.items[i]));
		TRY(filelist_add(&record.files, (struct file){ names.items[i], text }));
	}
	TRY(record_write(ledger->dataset->store, ledger->key, &record, WRITE_REPLACE));
	return store_remove_files(ledger->dataset->store, &ledger->notes);
}
