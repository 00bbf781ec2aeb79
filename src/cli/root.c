#include "cli/root.h"

#include "cli/console.h"
#include "cli/present.h"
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
		return discover(store, visit, arg, NULL);
	}
	TRY(operand_open(line, &dataset));
	return visit(dataset, "", arg);
}

/*
 * A mirror asks for one version after another, and they share most of their pages, so the pages are
 * cached. The cache ends when a new pass asks for an overview, or when another host asks about the
 * next member, which is the only sign that the host is done with the last.
 */
static void tend_cache(struct offer *root, const struct question *question)
{
	struct member *member = &root->members.items[question->member];
	if (root->answer && root->last_asked != question->member) {
		member_end_cache(&root->members.items[root->last_asked]);
		root->last_asked = question->member;
	}
	if (question->kind == ASK_OVERVIEW)
		member_end_cache(member);
	if (question->kind == ASK_CLOSED_VERSION && !member->cache)
		member->cache = object_cache_start(member->dataset);
}

static struct error *answer(struct offer *root, const struct question *question, struct answer *out)
{
	if (question->member >= root->members.count)
		return error_new(ERR_FAILED, "a dataset was asked for that is not on offer");
	struct dataset *dataset = root->members.items[question->member].dataset;
	tend_cache(root, question);
	if (question->kind == ASK_OVERVIEW)
		return overview_take(dataset, question->names, &out->overview);
	if (question->kind == ASK_TAGS)
		return source_tags_read(dataset, question->names, &out->tags);
	struct offer *offer = &out->offer;
	TRY(offer_version_of(root->line, dataset, &(struct selector){ question->version }, offer));
	if (question->kind == ASK_PATHS)
		return content_of_paths(offer->dataset, &offer->chosen, question->names,
					&offer->content);
	if (root->selection)
		TRY(offer_files(offer, root->selection));
	return question->kind == ASK_CLOSED_VERSION
		       ? mirror_check_closed(offer->dataset, &offer->chosen)
		       : NULL;
}

struct error *offer_root(const struct cmdline *line, struct root_request request, struct offer *out)
{
	struct members *members = &out->members;
	members->vouches = request.vouches;
	TRY(root_open(line, request.recursive, members));
	if (request.selector)
		TRY(members_resolve(members, request.selector, RECORD_HEADER));
	out->ask = answer;
	out->line = line;
	out->selection = request.selection;
	return NULL;
}

struct error *offered_ask(const struct offered *member, struct question question,
			  struct answer *out)
{
	question.member = member->number;
	return member->root->ask(member->root, &question, out);
}

struct visiting {
	const struct cmdline *line;
	offered_fn *visit;
	struct offered *offered; /* one for each member */
};

static struct error *visit_offered(struct member *member, size_t index, void *arg)
{
	const struct visiting *visiting = arg;
	struct error *err = visiting->visit(visiting->line, &visiting->offered[index]);
	member_end_cache(member);
	return err;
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
