#include "base/path.h"
#include "cli/commands.h"
#include "cli/present.h"
#include "cli/root.h"
#include "core/mirror/mirror.h"
#include "store/location.h"

struct copy_args {
	struct selector selector;
	struct making making;
	bool all, recursive;
};

static struct error *copy_offer(struct cmdline *line, struct offer *out)
{
	const struct copy_args *args = line->args;
	static const struct selection everything;
	if (args->all || args->recursive)
		return offer_root(line,
				  (struct root_request){ args->recursive,
							 args->all ? NULL : &args->selector,
							 &everything, .vouches = args->all },
				  out);
	TRY(offer_version(line, &args->selector, out));
	return offer_files(out, &everything);
}

static struct error *with_answer(void *member, struct question question, mirror_take_fn *take,
				 void *arg)
{
	SCOPED(answer_release) struct answer answer = { 0 };
	TRY(offered_ask(member, question, &answer));
	TRY(offer_check_files(&answer.offer));
	return take(arg, &answer.offer.original, answer.offer.content);
}

static struct error *with_version(void *member, const char *name, mirror_take_fn *take, void *arg)
{
	return with_answer(member, (struct question){ ASK_CLOSED_VERSION, name }, take, arg);
}

static struct error *take_overview(void *member, const struct strlist *missed, struct overview *out)
{
	SCOPED(answer_release) struct answer answer = { 0 };
	TRY(offered_ask(member, (struct question){ ASK_OVERVIEW, .names = missed }, &answer));
	*out = answer.overview;
	answer.overview = (struct overview){ 0 };
	return NULL;
}

static struct error *read_tags(void *member, const struct strlist *known, struct source_tags *out)
{
	SCOPED(answer_release) struct answer answer = { 0 };
	TRY(offered_ask(member, (struct question){ ASK_TAGS, .names = known }, &answer));
	*out = answer.tags;
	answer.tags = (struct source_tags){ 0 };
	return NULL;
}

struct copier {
	const struct cmdline *line;
	struct offered member;
	struct dataset *target;
	struct strlist copied;
};

static void copier_release(struct copier *copier)
{
	dataset_drop(&copier->target);
	strlist_release(&copier->copied);
}

static struct error *copy_history(struct copier *copier)
{
	const struct copy_args *args = copier->line->args;
	return mirror(
		copier->target,
		&(struct mirror_source){ take_overview, with_version, read_tags, &copier->member },
		&args->making.publish, &copier->copied);
}

static struct error *copy_version(void *arg, const struct original *original,
				  struct content *content)
{
	struct copier *copier = arg;
	const struct copy_args *args = copier->line->args;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	struct error *err =
		restore_copy(copier->target, original, content, &args->making.publish, &result);
	if (result.version.name)
		strlist_add(&copier->copied, result.version.name);
	return err;
}

static struct error *note_copied(const struct copier *copier)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	if (copier->line->json && copier->copied.count)
		TRY(tags_read(copier->target, &tags));
	for (size_t i = 0; i < copier->copied.count; i++) {
		SCOPED(version_release) struct version version = { 0 };
		const char *name = copier->copied.items[i];
		struct error *err = copier->line->json
					    ? resolve(copier->target, &(struct selector){ name },
						      RECORD_HEADER, &version)
					    : NULL;
		/* A prune may have removed the copy since. */
		if (error_catch(&err, ERR_NOT_FOUND))
			continue;
		TRY(err);
		json_array_append_new(
			copier->member.printed,
			copier->line->json
				? present_version(copier->line, copier->target, &version, &tags)
				: json_string(name));
	}
	return NULL;
}

static struct error *copy_member(const struct cmdline *line, const struct offered *member)
{
	const struct copy_args *args = line->args;
	SCOPED(copier_release) struct copier copier = { line, *member };
	SCOPED(str_drop) char *location = path_join(line->operands[1], member->key);
	TRY(dataset_open(location, &copier.target));
	struct error *err = args->all
				    ? copy_history(&copier)
				    : with_answer(&copier.member,
						  (struct question){ ASK_VERSION, member->version },
						  copy_version, &copier);
	return error_first(err, note_copied(&copier));
}

/* If the copies lay under the root, the next run would find them and copy them too. */
static struct error *check_outside_root(const struct cmdline *line, const struct offer *offer)
{
	SCOPED(store_drop) struct store *root = NULL, *target = NULL;
	if (!offer->members.root)
		return NULL;
	TRY(store_connect(line->operands[1], &target));
	SCOPED(str_drop) char *url = store_canonical_url(target);
	if (!path_below(url, offer->members.root))
		return NULL;
	/* Two URLs may name one bucket on two servers. A path may be on another host. */
	if (location_is_remote(line->operands[0]))
		TRY(store_connect(line->operands[0], &root));
	return !root || store_contains(root, target)
		       ? error_new(ERR_USAGE,
				   "the copies cannot go to %s, which lies under the root",
				   store_url(target))
		       : NULL;
}

static struct error *check_tags(const struct cmdline *line, const struct offer *offer)
{
	const struct strlist *tags = &((const struct copy_args *)line->args)->making.publish.tags;
	for (size_t i = 0; tags->count && i < offer->members.count; i++) {
		SCOPED(str_drop)
		char *location = path_join(line->operands[1], offer->members.items[i].key);
		SCOPED(dataset_drop) struct dataset *target = NULL;
		TRY(dataset_open(location, &target));
		for (size_t j = 0; j < tags->count; j++)
			TRY(tag_check_name(target, tags->items[j]));
	}
	return NULL;
}

static struct error *copy_accept(struct cmdline *line, struct offer *offer)
{
	struct copy_args *args = line->args;
	args->making.publish.expects_latest = !args->all;
	if (args->all || args->recursive) {
		TRY(check_outside_root(line, offer));
		TRY(check_tags(line, offer));
		TRY(offered_each(line, offer, args->recursive, copy_member));
		return members_check_whole(&offer->members);
	}
	TRY(offer_check_files(offer));
	SCOPED(dataset_drop) struct dataset *target = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(dataset_open(line->operands[1], &target));
	return present_result(line, &args->making.publish, target, &result,
			      restore_copy(target, &offer->original, offer->content,
					   &args->making.publish, &result));
}

static struct error *copy_check(struct cmdline *line)
{
	const struct copy_args *args = line->args;
	if (!*line->operands[1])
		return cmdline_refuse(line, "OTHER is empty");
	return args->all && (selector_is_given(&args->selector) || args->making.publish.tags.count)
		       ? cmdline_refuse(
				 line,
				 "--all cannot go with the choice of one version, or with --tag")
		       : NULL;
}

static const struct cli_option copy_options[] = {
	FLAG(copy_args, all, 0, "all", "copy every missing version, and the tags"),
	FLAG(copy_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	OPTION(list, copy_args, making.publish.tags, 0, "tag", "NAME",
	       "set or move a tag to the copy (repeatable)"),
	{ 0 },
};

const struct command copy_command = {
	.name = "copy",
	.summary = "Take a version, or a whole history, to another dataset or store",
	.usage = { "DATASET OTHER [--all]", "-r ROOT OTHER [--all]" },
	.example = "dsver copy s3://staging/ranker s3://models/ranker --tag prod",
	.operands = "DD",
	.required = 2,
	ARGS(copy_args, .making = MAKING_DEFAULTS),
	.options = { GROUP(choosing_options, copy_args, selector),
		     { copy_options },
		     GROUP(layout_options, copy_args, making) },
	.common = { "all", "version", "as-of", "tag", "recursive" },
	.offer = copy_offer,
	.accept = copy_accept,
	.check = copy_check,
};
