#include "cli/offer.h"

#include "cli/present.h"
#include "core/read/holdings.h"
#include "core/read/open.h"
#include "core/version/privacy.h"
#include "core/write/restore.h"

static struct error *dataset_holds(void *dataset, struct filelist *files, bool *out)
{
	return holdings_include(dataset, files, out);
}

struct error *offer_version(const struct cmdline *line, const struct selector *selector,
			    struct offer *out)
{
	TRY(dataset_open(line->operands[0], &out->dataset));
	TRY(resolve(out->dataset, selector, RECORD_WHOLE, &out->chosen));
	if (line->json)
		TRY(present_in_full(line, out->dataset, &out->chosen, &out->printed));
	SCOPED(str_drop) char *home = present_url(line, out->dataset->url);
	out->original = restore_describe(home, &out->chosen);
	out->store = store_child(out->dataset->store, "");
	out->label = str_format("version %s of %s", out->chosen.name, out->dataset->url);
	out->dataset_holds = dataset_holds;
	out->arg = out->dataset;
	return NULL;
}

struct error *offer_files(struct offer *offer, const struct strlist *include)
{
	TRY(content_of_matching(offer->dataset, &offer->chosen, include, &offer->content));
	return privacy_on_leaving(offer->dataset, &offer->chosen);
}

void offer_release(struct offer *offer)
{
	content_drop(&offer->content);
	source_drop(&offer->stream);
	free(offer->label);
	json_decref(offer->original);
	json_decref(offer->printed);
	store_drop(&offer->store);
	version_release(&offer->chosen);
	dataset_drop(&offer->dataset);
}
