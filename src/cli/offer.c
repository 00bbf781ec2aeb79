#include "cli/offer.h"

#include <inttypes.h>

#include "base/path.h"
#include "cli/present.h"
#include "core/read/holdings.h"
#include "core/read/open.h"
#include "core/version/privacy.h"
#include "store/location.h"

static struct error *drop_stored(void *dataset, struct filelist *files, const char *likely)
{
	return holdings_drop_stored(dataset, files, likely);
}

/* A failure is ignored, since a reader may be allowed to read the chosen version and no other. */
static struct error *note_newest(struct offer *offer)
{
	SCOPED(history_release) struct history history;
	SCOPED(version_release) struct version latest = { 0 };
	history_start(&history, offer->dataset, TIME_LAST);
	history.wants_one = true;
	struct error *err = resolve_newest(&history, RECORD_HEADER, &latest);
	offer->newest = str_copy(latest.name);
	return error_is(err, ERR_INTERRUPTED) ? err : error_ignore_any(err);
}

struct error *offer_version(const struct cmdline *line, const struct selector *selector,
			    struct offer *out)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	TRY(operand_open(line, &dataset));
	return offer_version_of(line, dataset, selector, out);
}

struct error *offer_version_of(const struct cmdline *line, const struct dataset *dataset,
			       const struct selector *selector, struct offer *out)
{
	out->dataset = dataset_clone(dataset);
	TRY(resolve(out->dataset, selector, RECORD_WHOLE, &out->chosen));
	if (line->json)
		TRY(present_in_full(line, out->dataset, &out->chosen, &out->printed));
	SCOPED(str_drop) char *home = present_url(line, out->dataset->url);
	TRY(original_of(home, &out->chosen, &out->original));
	if (line->passes_over)
		TRY(note_newest(out));
	out->store = store_child(out->dataset->store, "");
	out->label = str_format("version %s of %s", out->chosen.name, out->dataset->url);
	out->drop_stored = drop_stored;
	out->arg = out->dataset;
	out->informant = informant_of(out->dataset);
	return NULL;
}

struct error *offer_files(struct offer *offer, const struct selection *selection)
{
	TRY(content_of_matching(offer->dataset, &offer->chosen, selection, &offer->content));
	TRY(privacy_on_leaving(offer->dataset, &offer->chosen));
	content_update_privacy(offer->content);
	return NULL;
}

struct error *offer_check_files(const struct offer *offer)
{
	return offer->content ? NULL : error_new(ERR_FAILED, "the files were not offered");
}

struct error *offer_dataset_id(const struct cmdline *line, const char *key, char **out)
{
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(str_drop) char *location = path_join(line->operands[0], key);
	if (line->elsewhere[0]) {
		SCOPED(str_drop) char *plain = location_without_profile(location);
		SCOPED(str_drop) char *typed = path_tidy(plain);
		/* The id is stored, and the location may hold a secret, so keep only a hash. */
		*out = str_format("%s %016" PRIx64, line->host, hash_short(typed, strlen(typed)));
		return NULL;
	}
	TRY(*key ? store_connect(location, &store) : operand_connect(line, &store));
	*out = store_canonical_url(store);
	return NULL;
}

struct error *offer_dataset_name(const struct cmdline *line, char **out)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(str_drop) char *typed = path_tidy(line->operands[0]);
	/* Another host must not choose where we write, so its name for the dataset is not used. */
	if (!line->elsewhere[0])
		TRY(operand_open(line, &dataset));
	*out = str_copy(dataset ? dataset->name : path_base(typed));
	return path_is_contained(*out)
		       ? NULL
		       : cmdline_refuse(line, "the dataset's name is not in '%s': spell it out",
					line->operands[0]);
}

struct error *offer_check_local(struct cmdline *line, const char *what)
{
	const char *place = line->operands[1];
	if (place && !*place)
		return cmdline_refuse(line, "%s is empty", what);
	if (place && location_is_remote(place))
		return error_hint(
			error_new(ERR_USAGE, "%s must be a local path, not %s", what, place),
			"'dsver copy' takes a version to another store");
	if (place && str_after(place, "file:///"))
		line->operands[1] += strlen("file://");
	return NULL;
}

void offer_release(struct offer *offer)
{
	if (offer->content != offer->saving.changes.folder.content)
		content_drop(&offer->content);
	subset_release(&offer->wanted);
	saving_release(&offer->saving);
	if (offer->answer)
		answer_release(offer->answer);
	free(offer->answer);
	for (size_t i = 0; i < offer->patch.count; i++)
		free(offer->patch.items[i].path);
	free(offer->patch.items);
	free(offer->patch.versions[0]);
	free(offer->patch.versions[1]);
	members_release(&offer->members);
	free(offer->receipt.version);
	free(offer->receipt.parent);
	strlist_release(&offer->receipt.replaced);
	source_drop(&offer->stream);
	free(offer->label);
	original_release(&offer->original);
	free(offer->newest);
	json_decref(offer->printed);
	json_decref(offer->lost);
	json_decref(offer->offsets);
	store_drop(&offer->store);
	version_release(&offer->chosen);
	dataset_drop(&offer->dataset);
	*offer = (struct offer){ 0 };
}

void answer_release(struct answer *answer)
{
	offer_release(&answer->offer);
	overview_release(&answer->overview);
	source_tags_release(&answer->tags);
	*answer = (struct answer){ 0 };
}
