#include "cli/command.h"
#include "cli/offer.h"
#include "cli/present.h"

static struct error *restore_run(struct args *args)
{
	SCOPED(offer_release) struct offer offer = { 0 };
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	struct promotion promotion;
	TRY(offer_version_at_home(args, &offer));
	TRY(offer_promotion(&offer, &promotion));
	return present_result(args, offer.dataset, &result,
			      promote_restore(offer.dataset, &promotion, &args->making, &result));
}

static struct error *restore_check(struct args *args)
{
	if (!args->selector.version && !args->selector.as_of)
		return args_refuse(args, "say which version to restore, with --version or --as-of");
	return making_check(args);
}

const struct command restore_command = {
	.name = "restore",
	.summary = "Publish an old version again, as the newest",
	.usage = { "DATASET --version SEL" },
	.example = "dsver restore s3://lake/prices.csv --version latest~1 -m 'bad feed'",
	.operands = "D",
	.required = 1,
	.options = { choosing_options, describing_options, condition_options },
	.run = restore_run,
	.check = restore_check,
};
