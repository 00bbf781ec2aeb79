#include "cli/via/wire.h"

#include "base/json.h"
#include "base/path.h"
#include "cli/via/channel.h"

static const char *const sides[] = { "old", "new" };

static char *copy_text(const json_t *json, const char *field)
{
	return str_copy(record_text(json, field));
}

static json_t *keep_object(const json_t *json, const char *field)
{
	json_t *value = json_object_get(json, field);
	return json_is_object(value) ? json_incref(value) : NULL;
}

static void take_sorted(const json_t *json, const char *field, struct strlist *out)
{
	json_to_strings(json_object_get(json, field), out);
	strlist_sort(out);
}

static bool take_hash(const json_t *json, const char *field, char out[HASH_TEXT_SIZE])
{
	const char *text = record_text(json, field);
	struct hash hash;
	if (!text || !hash_parse(text, &hash))
		return false;
	hash_format(hash, out);
	return true;
}

/* Keys and paths become places on this host's disk, so none may lead out of its directory. */
static bool is_safe_path(const char *path)
{
	return path && (!*path || path_is_contained(path));
}

static json_t *of_patch(const struct patch *patch)
{
	json_t *files = json_array();
	for (size_t i = 0; i < patch->count; i++) {
		const struct patch_file *file = &patch->items[i];
		json_t *json = memory_check(json_pack("{si ss sb}", "change", file->change, "path",
						      file->path, "dir", file->is_dir));
		for (size_t side = 0; side < 2; side++)
			if (file->sizes[side] != SIZE_UNKNOWN)
				record_set_number(json, sides[side], file->sizes[side]);
		json_array_append_new(files, json);
	}
	return json_pack("{ss* ss* so}", "old", patch->versions[0], "new", patch->versions[1],
			 "files", files);
}

static struct error *to_patch(const json_t *json, struct patch *out)
{
	const json_t *files = json_object_get(json, "files");
	for (size_t side = 0; side < 2; side++)
		out->versions[side] = copy_text(json, sides[side]);
	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *item = json_array_get(files, i);
		uint64_t change = record_number(item, "change");
		if (!is_safe_path(record_text(item, "path")) || change > CHANGE_REMOVED)
			return error_new(ERR_FAILED, "a change was offered that makes no sense");
		struct patch_file file = { (enum change)change, copy_text(item, "path"),
					   record_flag(item, "dir") };
		for (size_t side = 0; side < 2; side++)
			file.sizes[side] = json_object_get(item, sides[side])
						   ? record_number(item, sides[side])
						   : SIZE_UNKNOWN;
		ARRAY_PUSH(out, file);
	}
	return NULL;
}

struct error *wire_of_offer(const struct offer *offer, json_t **out)
{
	const struct original *original = &offer->original;
	json_auto_t *members = json_array();
	for (size_t i = 0; i < offer->members.count; i++) {
		const struct member *member = &offer->members.items[i];
		if (json_array_append_new(members, json_pack("{ss ss*}", "key", member->key,
							     "version", member->version.name)) != 0)
			return error_new(ERR_FAILED, "the name of %s is not UTF-8",
					 member->dataset->url);
	}
	const char *hiding_link = offer->members.hiding_link;
	if (hiding_link && !str_is_utf8(hiding_link))
		hiding_link = "that was named above";
	*out = memory_check(json_pack(
		"{ss* ss* ss* sb sO* ss* sO* sO so* sO* ss*}", "dataset", original->dataset,
		"version", original->version, "layout", original->layout, "archived",
		original->archived, "manifest", original->manifest, "newest", offer->newest,
		"printed", offer->printed, "members", members, "patch", of_patch(&offer->patch),
		"lost", offer->lost, "hiding_link", hiding_link));
	return NULL;
}

struct error *wire_to_offer(const json_t *json, struct offer *out)
{
	const json_t *members = json_object_get(json, "members");
	out->original = (struct original){ copy_text(json, "dataset"), copy_text(json, "version"),
					   copy_text(json, "layout"), record_flag(json, "archived"),
					   keep_object(json, "manifest") };
	out->newest = copy_text(json, "newest");
	out->printed = keep_object(json, "printed");
	out->members.hiding_link = copy_text(json, "hiding_link");
	out->lost = json_incref(json_object_get(json, "lost"));
	for (size_t i = 0; i < json_array_size(members); i++) {
		const json_t *member = json_array_get(members, i);
		if (!is_safe_path(record_text(member, "key")))
			return error_new(ERR_FAILED,
					 "a dataset was offered that does not lie under the root");
		ARRAY_PUSH(&out->members,
			   (struct member){ copy_text(member, "key"),
					    .version.name = copy_text(member, "version") });
	}
	return to_patch(json_object_get(json, "patch"), &out->patch);
}

json_t *wire_of_basis(const struct basis *basis)
{
	return memory_check(json_pack("{ss ss sb so so}", "version", basis->version, "newest",
				      basis->newest, "loaded", basis->loaded, "scope",
				      scope_to_json(&basis->scope), "exceptions",
				      json_of_strings(&basis->exceptions)));
}

struct error *wire_to_basis(const json_t *json, struct basis *out)
{
	out->version = copy_text(json, "version");
	out->newest = copy_text(json, "newest");
	out->loaded = record_flag(json, "loaded");
	scope_from_json(json_object_get(json, "scope"), &out->scope);
	take_sorted(json, "exceptions", &out->exceptions);
	return out->version && out->newest ? NULL : channel_garbled();
}

json_t *wire_of_receipt(const struct receipt *receipt)
{
	if (!receipt->version)
		return NULL;
	return json_pack("{ss ss* sb so}", "version", receipt->version, "parent", receipt->parent,
			 "latest", receipt->is_latest, "replaced",
			 json_of_strings(&receipt->replaced));
}

void wire_to_receipt(const json_t *json, struct receipt *out)
{
	*out = (struct receipt){ copy_text(json, "version"), copy_text(json, "parent"),
				 record_flag(json, "latest") };
	take_sorted(json, "replaced", &out->replaced);
}

json_t *wire_of_inquiry(const struct inquiry *inquiry)
{
	return memory_check(json_pack(
		"{ss* so* so* sb sb sb}", "version", inquiry->version, "scope",
		inquiry->scope ? scope_to_json(inquiry->scope) : NULL, "within",
		inquiry->within ? json_of_strings(inquiry->within) : NULL, "hashes",
		inquiry->needs_hashes, "tree", inquiry->needs_tree, "file", inquiry->needs_file));
}

struct inquiry wire_to_inquiry(const json_t *json, struct scope *scope, struct strlist *within)
{
	scope_from_json(json_object_get(json, "scope"), scope);
	take_sorted(json, "within", within);
	return (struct inquiry){ record_text(json, "version"),
				 scope,
				 within,
				 record_flag(json, "hashes"),
				 record_flag(json, "tree"),
				 record_flag(json, "file") };
}

json_t *wire_of_question(const struct question *question)
{
	return memory_check(json_pack("{si sI ss* so*}", "kind", question->kind, "member",
				      (json_int_t)question->member, "version", question->version,
				      "names",
				      question->names ? json_of_strings(question->names) : NULL));
}

struct error *wire_to_question(const json_t *json, struct strlist *names, struct question *out)
{
	uint64_t kind = record_number(json, "kind");
	take_sorted(json, "names", names);
	*out = (struct question){ (enum question_kind)kind, record_text(json, "version"), names,
				  record_number(json, "member") };
	return kind > ASK_TAGS ? channel_garbled() : NULL;
}

json_t *wire_of_overview(const struct overview *overview)
{
	return memory_check(json_pack(
		"{ss ss sO sO so so sO sb}", "source", overview->source, "tags", overview->tags,
		"fingerprints", overview->listing.fingerprints, "written",
		overview->listing.written, "undecided", json_of_strings(&overview->undecided),
		"custom", json_of_strings(&overview->custom), "gaps", overview->gaps, "encrypted",
		overview->is_encrypted));
}

struct error *wire_to_overview(const json_t *json, struct overview *out)
{
	out->listing.fingerprints = keep_object(json, "fingerprints");
	out->listing.written = keep_object(json, "written");
	take_sorted(json, "undecided", &out->undecided);
	json_to_strings(json_object_get(json, "custom"), &out->custom);
	out->gaps = json_incref(json_object_get(json, "gaps"));
	out->is_encrypted = record_flag(json, "encrypted");
	bool is_whole = out->listing.fingerprints && take_hash(json, "source", out->source) &&
			take_hash(json, "tags", out->tags);
	return is_whole ? NULL : channel_garbled();
}

json_t *wire_of_tags(const struct source_tags *tags)
{
	return memory_check(
		json_pack("{sO sO ss}", "tags", tags->tags, "log", tags->log, "hash", tags->hash));
}

struct error *wire_to_tags(const json_t *json, struct source_tags *out)
{
	*out = (struct source_tags){ keep_object(json, "tags"), keep_object(json, "log") };
	return out->tags && take_hash(json, "hash", out->hash) ? NULL : channel_garbled();
}
