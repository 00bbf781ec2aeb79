#include "cli/commands.h"
#include "cli/offer.h"
#include "cli/present.h"
#include "core/write/restore.h"

struct copy_args {
	struct selector selector;
	struct making making;
};

static struct error *copy_offer(struct cmdline *line, struct offer *out)
{
	const struct copy_args *args = line->args;
	TRY(offer_version(line, &args->selector, out));
	return offer_files(out, &(struct selection){ 0 });
}

static struct error *copy_accept(struct cmdline *line, struct offer *offer)
{
	const struct copy_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *target = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };

	TRY(dataset_open(line->operands[1], &target));

	return present_result(line, &args->making.publish, target, &result,
			      restore_copy(target, offer->original, offer->content,
					   &args->making.publish, &result));
}

static const struct cli_option copy_options[] = {
	OPTION(list, copy_args, making.publish.tags, 0, "tag", "NAME",
	       "set or move a tag to the copy (repeatable)"),
	{ 0 },
};

const struct command copy_command = {
	.name = "copy",
	.summary = "Promote a version to another dataset or store",
	.usage = { "DATASET OTHER" },
	.example = "dsver copy s3://staging/ranker s3://models/ranker --tag prod",
	.operands = "DD",
	.required = 2,
	ARGS(copy_args, .making = MAKING_DEFAULTS),
	.options = { GROUP(choosing_options, copy_args, selector),
		     { copy_options },
		     GROUP(layout_options, copy_args, making) },
	.offer = copy_offer,
	.accept = copy_accept,
};
