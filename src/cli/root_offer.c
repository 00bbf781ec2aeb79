#include "cli/root_offer.h"

#include "base/path.h"
#include "base/report.h"
#include "cli/console.h"
#include "cli/present.h"
#include "core/mirror/survey.h"
#include "core/read/open.h"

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
	TRY(line->dataset ? root_of_open(line->dataset, members)
			  : (request.recursive ? root_discover : root_of_one)(line->operands[0],
									      members));
	if (request.selector)
		TRY(root_resolve(members, request.selector));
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

/*
 * A folder that holds another dataset cannot become one. So the copy of an outer dataset has to be
 * there before that of an inner one begins, and the members are visited in rounds.
 */
struct turn {
	const struct turn *outer; /* of the nearest dataset that this one lies in, or NULL */
	size_t round;
	bool succeeded;
};

struct visiting {
	const struct cmdline *line;
	offered_fn *visit;
	struct offered *members;
	struct turn *turns; /* one for each member */
	size_t round;
};

/* Returns the last round. The members are sorted, so an outer one comes before its inner ones. */
static size_t plan_turns(const struct offered members[], size_t count, struct turn out[])
{
	size_t last = 0;
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; members[i].key && j < i; j++)
			if (members[j].key && path_below(members[i].key, members[j].key))
				out[i] = (struct turn){ &out[j], out[j].round + 1 };
		last = GREATER(last, out[i].round);
	}
	return last;
}

static struct error *visit_member(size_t index, void *arg)
{
	const struct visiting *visiting = arg;
	const struct offered *member = &visiting->members[index];
	struct turn *turn = &visiting->turns[index];
	if (turn->round != visiting->round)
		return NULL;
	if (!member->key || (*member->key && !path_is_contained(member->key)))
		return error_new(ERR_FAILED,
				 "a dataset was offered that does not lie under the root");
	if (turn->outer && !turn->outer->succeeded) {
		report_warning("%s is left out: the dataset that it lies in has failed",
			       member->key);
		return NULL;
	}
	TRY(visiting->visit(visiting->line, member));
	turn->succeeded = true;
	return NULL;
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
	const json_t *listed = json_object_get(root->facts, "members");
	size_t count = json_array_size(listed);
	SCOPED(memory_drop) struct offered *members = memory_zeroed(count, sizeof(*members));
	for (size_t i = 0; i < count; i++)
		members[i] =
			(struct offered){ root, i, record_text(json_array_get(listed, i), "key"),
					  record_text(json_array_get(listed, i), "version"),
					  json_array() };
	SCOPED(memory_drop) struct turn *turns = memory_zeroed(count, sizeof(*turns));
	struct visiting visiting = { line, visit, members, turns };
	struct error *err = NULL;
	for (size_t last = plan_turns(members, count, turns);
	     visiting.round <= last && !error_is(err, ERR_INTERRUPTED); visiting.round++) {
		struct error *failure =
			pool_for_all(count, root->is_far ? 1 : ROOT_WIDTH, visit_member, &visiting);
		if (err && failure)
			report_warning("%s", failure->message);
		err = error_first(err, failure);
	}
	for (size_t i = 0; i < count; i++) {
		print_member(&members[i], keyed);
		json_decref(members[i].printed);
	}
	return err;
}
