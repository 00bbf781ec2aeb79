#include "cli/root.h"

#include "base/path.h"
#include "cli/console.h"
#include "cli/present.h"
#include "core/mirror/survey.h"
#include "core/read/open.h"

struct error *root_open(const struct cmdline *line, bool recursive, struct members *out)
{
	return line->dataset ? members_add(line->dataset, "", out)
			     : members_find(line->operands[0], recursive, out);
}

struct error *root_stream(const struct cmdline *line, bool recursive, discover_fn *visit, void *arg)
{
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	if (recursive) {
		TRY(store_connect(line->operands[0], &store));
		return discover(store, visit, arg);
	}
	TRY(operand_open(line, &dataset));
	return visit(dataset, "", arg);
}

static struct error *answer_with_version(const struct offer *root, const struct dataset *dataset,
					 const json_t *question, struct offer *out)
{
	const json_t *only = json_object_get(question, "only");
	SCOPED(strlist_release) struct strlist paths = { 0 };
	TRY(offer_version_of(root->line, dataset,
			     &(struct selector){ record_text(question, "version") }, out));
	if (!only && root->selection)
		TRY(offer_files(out, root->selection));
	if (!only)
		return record_flag(question, "closed")
			       ? mirror_check_closed(out->dataset, &out->chosen)
			       : NULL;
	for (size_t i = 0; i < json_array_size(only); i++)
		if (json_is_string(json_array_get(only, i)))
			strlist_add(&paths, json_string_value(json_array_get(only, i)));
	strlist_sort(&paths);
	return content_of_paths(out->dataset, &out->chosen, &paths, &out->content);
}

static struct error *answer(struct offer *root, const json_t *question, struct offer *out)
{
	uint64_t number = record_number(question, "member");
	if (number >= root->members.count)
		return error_new(ERR_FAILED, "a dataset was asked for that is not on offer");
	struct dataset *dataset = root->members.items[number].dataset;
	if (record_flag(question, "survey"))
		return mirror_survey(dataset, json_object_get(question, "missed"), &out->facts);
	if (json_object_get(question, "known"))
		return mirror_read_tags(dataset, json_object_get(question, "known"), &out->facts);
	return answer_with_version(root, dataset, question, out);
}

struct error *offer_root(const struct cmdline *line, struct root_request request, struct offer *out)
{
	struct members *members = &out->members;
	members->names_left_out = request.names_left_out;
	TRY(root_open(line, request.recursive, members));
	if (request.selector)
		TRY(members_resolve(members, request.selector, RECORD_HEADER));
	json_t *listed = json_array();
	out->facts = json_pack("{so}", "members", listed);
	for (const struct member *member = members->items; member < members->items + members->count;
	     member++)
		if (json_array_append_new(listed, json_pack("{ss ss*}", "key", member->key,
							    "version", member->version.name)) != 0)
			return error_new(ERR_FAILED, "the name of %s is not UTF-8",
					 member->dataset->url);
	out->ask = answer;
	out->line = line;
	out->selection = request.selection;
	return NULL;
}

struct error *offered_ask(const struct offered *member, json_t *question, struct offer *out)
{
	json_auto_t *owned = memory_check(question);
	record_set_number(owned, "member", member->number);
	return member->root->ask(member->root, owned, out);
}

struct visiting {
	const struct cmdline *line;
	offered_fn *visit;
	struct offered *offered; /* one for each member */
};

static struct error *visit_offered(struct member *member, size_t index, void *arg)
{
	const struct visiting *visiting = arg;
	if (*member->key && !path_is_contained(member->key))
		return error_new(ERR_FAILED,
				 "a dataset was offered that does not lie under the root");
	return visiting->visit(visiting->line, &visiting->offered[index]);
}

static void print_member(const struct offered *member, bool keyed)
{
	for (size_t i = 0; i < json_array_size(member->printed); i++) {
		json_t *result = json_array_get(member->printed, i);
		if (!json_is_string(result))
			console_json(json_incref(result));
		else if (keyed)
			present_keyed(member->key, json_string_value(result));
		else
			console_line("%s", json_string_value(result));
	}
}

struct error *offered_each(const struct cmdline *line, struct offer *root, bool keyed,
			   offered_fn *visit)
{
	struct members *members = &root->members;
	const json_t *listed = json_object_get(root->facts, "members");
	for (size_t i = members->count; i < json_array_size(listed); i++) {
		const char *key = record_text(json_array_get(listed, i), "key");
		char *version = str_copy(record_text(json_array_get(listed, i), "version"));
		ARRAY_PUSH(members,
			   (struct member){ str_copy(key ? key : ".."), NULL, { version } });
	}
	SCOPED(memory_drop)
	struct offered *offered = memory_zeroed(members->count, sizeof(*offered));
	for (size_t i = 0; i < members->count; i++)
		offered[i] = (struct offered){ root, i, members->items[i].key,
					       members->items[i].version.name, json_array() };
	struct error *err =
		members_each_outer_first(members, root->is_far ? 1 : ROOT_WIDTH, visit_offered,
					 &(struct visiting){ line, visit, offered });
	for (size_t i = 0; i < members->count; i++) {
		print_member(&offered[i], keyed);
		json_decref(offered[i].printed);
	}
	return err;
}
