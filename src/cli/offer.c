#include "cli/offer.h"

#include "cli/present.h"
#include "core/read/holdings.h"
#include "core/read/open.h"
#include "core/version/privacy.h"

static struct error *dataset_holds(void *dataset, struct filelist *files, bool *out)
{
	return holdings_include(dataset, files, out);
}

static struct error *offer_chosen(struct args *args, struct offer *out)
{
	TRY(dataset_open(args->operands[0], &out->dataset));
	TRY(resolve(out->dataset, &args->selector, RECORD_WHOLE, &out->chosen));
	if (args->json)
		TRY(present_in_full(args, out->dataset, &out->chosen, &out->version));
	else
		out->version =
			present_version(args, out->dataset, &out->chosen, &(struct tags){ 0 });
	out->store = store_child(out->dataset->store, "");
	out->label = str_format("version %s of %s", out->chosen.name, out->dataset->url);
	out->dataset_holds = dataset_holds;
	out->arg = out->dataset;
	TRY(content_of_version(out->dataset, &out->chosen, &out->content));
	return content_include(out->content, &args->include, out->dataset->name);
}

struct error *offer_version(struct args *args, struct offer *out)
{
	TRY(offer_chosen(args, out));
	return privacy_on_leaving(out->dataset, &out->chosen);
}

struct error *offer_version_at_home(struct args *args, struct offer *out)
{
	TRY(offer_chosen(args, out));
	return privacy_of_version(out->dataset, &out->chosen);
}

struct error *offer_promotion(const struct offer *offer, struct promotion *out)
{
	*out = (struct promotion){ record_text(offer->version, "dataset"),
				   record_text(offer->version, "version"), offer->version,
				   offer->content };
	return out->dataset && out->name
		       ? NULL
		       : error_new(ERR_FAILED, "%s has no usable name", offer->label);
}

void offer_release(struct offer *offer)
{
	content_drop(&offer->content);
	source_drop(&offer->stream);
	free(offer->label);
	json_decref(offer->version);
	store_drop(&offer->store);
	version_release(&offer->chosen);
	dataset_drop(&offer->dataset);
}
