#include "core/dataset/entry.h"

#include "base/path.h"
#include "core/dataset/fields.h"
#include "store/store.h"

/* `mode` cannot say this: a reader of format 1 takes anything but "755" for not executable. */
static void set_mask(json_t *entry, const char *field, unsigned withheld)
{
	if (withheld)
		json_object_set_new(entry, field, json_sprintf("%03o", withheld));
}

/* Such a mask treats the writer's primary group unlike everybody else. */
static bool singles_out_group(unsigned withheld)
{
	return withheld == 007 || withheld == 070;
}

/* What was for the writer's group must not pass to another that is the reader's. */
static uint8_t get_mask(const json_t *entry, const char *field)
{
	const char *text = record_text(entry, field), *group = record_text(entry, "group");
	unsigned withheld = text ? strtoul(text, NULL, 8) & WITHHELD_FROM_ALL : 0;
	if (withheld && group && !str_equal(group, store_own_group()))
		withheld |= WITHHELD_UNLESS_CHOSEN;
	return (uint8_t)withheld;
}

static const char *address_field(enum address_kind kind)
{
	return kind == ADDRESS_STAGED ? "staged" : "at";
}

json_t *entry_of_file(const struct file *file, enum address_kind kind)
{
	json_t *entry = memory_check(json_pack("{ss}", "path", file->path));
	set_mask(entry, "umask", file->withheld);
	set_mask(entry, "dir_umask", file->dir_withheld);
	if (singles_out_group(file->withheld) || singles_out_group(file->dir_withheld))
		record_set(entry, "group", store_own_group());
	if (file->is_dir) {
		record_set(entry, "type", "dir");
		return entry;
	}
	record_set_number(entry, "size", file->size);
	if (file->hashed)
		record_set_hash(entry, file->hash);
	record_set(entry, "mode", file->executable ? "755" : "644");
	record_set(entry, "stamp", file->stamp);
	if (kind)
		record_set(entry, address_field(kind), file->at.text);
	return entry;
}

bool entry_to_file(const json_t *entry, enum address_kind kind, struct file *out)
{
	const json_t *size = json_object_get(entry, "size");
	const char *at = kind ? record_text(entry, address_field(kind)) : NULL;
	*out = (struct file){
		.path = record_text(entry, "path"),
		.stamp = record_text(entry, "stamp"),
		.at = { at, at ? kind : ADDRESS_NONE },
		.size = (uint64_t)json_integer_value(size),
		.hashed = json_object_get(entry, "xxh128") != NULL,
		.is_dir = record_is(entry, "dir"),
		.executable = str_equal(record_text(entry, "mode"), "755"),
		.withheld = get_mask(entry, "umask"),
	};
	file_withhold_by_dir(out, get_mask(entry, "dir_umask"));
	if (!out->path || (at && !path_is_contained(at)) ||
	    (out->hashed && !record_hash(entry, &out->hash)))
		return false;
	if (out->is_dir)
		return true;
	return json_is_integer(size) && json_integer_value(size) >= 0 &&
	       (at || !out->size || kind != ADDRESS_OBJECT);
}

json_t *entry_of_page(const struct page *page)
{
	json_t *entry = memory_check(json_pack("{ss ss}", "first", page->first, "at", page->at));
	record_set_number(entry, "size", page->size);
	record_set_hash(entry, page->hash);
	record_set_number(entry, "entries", page->entries);
	record_set_totals(entry, page->totals);
	set_mask(entry, "umask", page->withheld);
	record_set_flag(entry, "index", page->has_index);
	record_set_flag(entry, "decomposed", page->has_decomposed_name);
	return entry;
}

bool entry_to_page(const json_t *entry, struct page *out)
{
	*out = (struct page){
		.first = record_text(entry, "first"),
		.at = record_text(entry, "at"),
		.size = record_number(entry, "size"),
		.entries = record_number(entry, "entries"),
		.totals = record_totals(entry),
		.withheld = get_mask(entry, "umask"),
		.has_index = record_flag(entry, "index"),
		.has_decomposed_name = record_flag(entry, "decomposed"),
	};
	return out->first && out->at && path_is_contained(out->at) &&
	       record_hash(entry, &out->hash) && out->size && out->entries &&
	       out->entries <= MAX_FILES;
}
