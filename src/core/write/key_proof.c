#include "core/write/key_proof.h"

#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/dataset/name.h"
#include "core/dataset/seal.h"
#include "core/version/outcome.h"

struct error *key_proof_require(struct dataset *dataset)
{
	SCOPED(strlist_release) struct strlist outcomes = { 0 };
	SCOPED(str_drop) char *misfit = NULL;
	if (!keyring_identity(dataset))
		return NULL;
	TRY(store_list_names(dataset->store, MANIFESTS_DIR, &outcomes));
	for (size_t i = outcomes.count; i--;) {
		SCOPED(str_drop) char *name = name_leading(outcomes.items[i]);
		SCOPED(record_release) struct record outcome = { 0 };
		struct error *err =
			name ? outcome_read(dataset, name, RECORD_WHOLE, &outcome) : NULL;
		bool is_sealed = !err && record_is_sealed(outcome.header);
		TRY(error_ignore(err, ERR_DAMAGED));
		if (is_sealed && record_fits_key(dataset, &outcome))
			return NULL;
		if (is_sealed)
			str_replace(&misfit, TAKE(name));
	}
	if (!misfit)
		return NULL;
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	return error_hint(
		error_new(ERR_DAMAGED, "the key of %s opens none of its versions", dataset->url),
		"put back " KEYS_DIR " from a backup of this very dataset, since a mirror "
		"has another key; if the key is right, 'dsver prune %s --version %s "
		"--force' removes that damaged version",
		url, misfit);
}
