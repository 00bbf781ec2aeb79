#include "core/dataset/claim.h"

#include <inttypes.h>

#include "base/path.h"
#include "core/dataset/name.h"

#define COLLECTOR_PREFIX "collect."
#define REPAIR_PREFIX "repair."
#define DAMAGE_PREFIX "damaged-"
/* No random token has this letter. */
#define PROGRESS_LETTER 'p'
#define PROGRESS_TOKEN_DIGITS 7

static const char *const kind_names[] = {
	[CLAIM_WRITE] = "write", [CLAIM_DERIVE] = "derive", [CLAIM_REMOVE] = "remove",
	[CLAIM_TAG] = "tag",	 [CLAIM_UNTAG] = "untag",
};

char *claim_key(const char *version, const char *token, enum claim_kind kind)
{
	return str_format(CLAIMS_DIR "/%s.%s.%s", version, token, kind_names[kind]);
}

char *claim_key_of_progress(const char *version, const struct resumable *writer)
{
	SCOPED(str_drop)
	char *token = str_format("%c%.*s%08" PRIx32, PROGRESS_LETTER, PROGRESS_TOKEN_DIGITS,
				 writer->token, writer->work);
	return claim_key(version, token, writer->kind);
}

char *claim_key_of_collector(const char *token)
{
	return str_format(CLAIMS_DIR "/" COLLECTOR_PREFIX "%s", token);
}

char *claim_key_of_repair(const char *token)
{
	return str_format(CLAIMS_DIR "/" REPAIR_PREFIX "%s", token);
}

char *claim_key_of_damage(const char *id)
{
	return str_format(CLAIMS_DIR "/" DAMAGE_PREFIX "%s", id);
}

/* Parses from the right, because a version's name has dots of its own. */
static bool claim_parse(const char *name, struct claim *out)
{
	const char *kind = strrchr(name, '.');
	if (!kind || kind - name <= TOKEN_SIZE || kind[-TOKEN_SIZE] != '.')
		return false;
	for (unsigned bit = 1; bit < COUNT_OF(kind_names); bit *= 2)
		if (str_equal(kind + 1, kind_names[bit]))
			out->kind = (enum claim_kind)bit;
	/* A claimed folder may get deleted, so it must not be ".", ".." or ".dsver". */
	if (!out->kind || *name == '.')
		return false;
	memcpy(out->token, kind - TOKEN_SIZE + 1, TOKEN_SIZE - 1);
	out->version = str_slice(name, (size_t)(kind - name - TOKEN_SIZE));
	return true;
}

static struct error *note_claim(const char *name, const struct store_info *info, void *arg)
{
	struct claims *claims = arg;
	struct claim claim = { .modified = info->modified };
	if (claim_parse(name, &claim))
		ARRAY_PUSH(claims, claim);
	else if (str_after(name, COLLECTOR_PREFIX))
		strlist_take(&claims->collectors, path_join(CLAIMS_DIR, name));
	else if (str_after(name, REPAIR_PREFIX))
		ARRAY_PUSH(&claims->repairs,
			   (struct repair_claim){ path_join(CLAIMS_DIR, name), info->modified });
	else if (str_after(name, DAMAGE_PREFIX))
		strlist_add(&claims->damaged, name + strlen(DAMAGE_PREFIX));
	claims->has_sign |= str_equal(name, path_base(ENCRYPTION_SIGN));
	return NULL;
}

static int compare_claims(const void *a, const void *b)
{
	return strcmp(((const struct claim *)a)->version, ((const struct claim *)b)->version);
}

struct error *claims_list(struct dataset *dataset, struct claims *out)
{
	claims_release(out);
	TRY(store_list(dataset->store, CLAIMS_DIR, &(struct store_query){ .details = true },
		       note_claim, out));
	ARRAY_SORT(out, compare_claims);
	strlist_sort(&out->damaged);
	return NULL;
}

void claims_release(struct claims *claims)
{
	for (size_t i = 0; i < claims->count; i++)
		free(claims->items[i].version);
	free(claims->items);
	strlist_release(&claims->collectors);
	for (size_t i = 0; i < claims->repairs.count; i++)
		free(claims->repairs.items[i].key);
	free(claims->repairs.items);
	strlist_release(&claims->damaged);
	*claims = (struct claims){ 0 };
}

static int compare_version_to_claim(const void *version, const void *claim)
{
	return strcmp(version, ((const struct claim *)claim)->version);
}

struct claims claims_on(const struct claims *claims, const char *version)
{
	struct claim *first = !claims->count ? NULL
					     : bsearch(version, claims->items, claims->count,
						       sizeof(*first), compare_version_to_claim);
	if (!first)
		return (struct claims){ 0 };
	while (first > claims->items && str_equal(first[-1].version, version))
		first--;
	struct claim *end = first;
	while (end < claims->items + claims->count && str_equal(end->version, version))
		end++;
	return (struct claims){ .items = first, .count = (size_t)(end - first) };
}

int64_t claims_last_heard(const struct claims *claims, const char *version, enum claim_kind kinds)
{
	struct claims on = claims_on(claims, version);
	int64_t last = TIME_NONE;
	for (size_t i = 0; i < on.count; i++)
		if (on.items[i].kind & kinds)
			last = GREATER(last, on.items[i].modified);
	return last;
}

bool claims_have(const struct claims *claims, const char *version, enum claim_kind kinds)
{
	return claims_last_heard(claims, version, kinds) != TIME_NONE;
}

bool claims_have_writer(const struct claims *claims, const char *version, const char *token)
{
	struct claims on = claims_on(claims, version);
	for (size_t i = 0; i < on.count; i++)
		if (on.items[i].kind & CLAIM_WRITERS &&
		    (!token || str_equal(token, on.items[i].token)))
			return true;
	return false;
}

static bool is_progress_of(const struct claim *progress, const struct claim *first)
{
	return *progress->token == PROGRESS_LETTER && progress->kind & CLAIM_WRITERS &&
	       progress->kind == first->kind &&
	       !strncmp(progress->token + 1, first->token, PROGRESS_TOKEN_DIGITS);
}

bool claims_find_resumable(const struct claims *claims, const char *version, struct resumable *out)
{
	struct claims on = claims_on(claims, version);
	for (size_t i = 0; i < on.count; i++) {
		for (size_t k = 0; k < on.count; k++) {
			const struct claim *progress = &on.items[i], *first = &on.items[k];
			if (!is_progress_of(progress, first))
				continue;
			const char *work = progress->token + 1 + PROGRESS_TOKEN_DIGITS;
			*out = (struct resumable){ .kind = first->kind,
						   .work = (uint32_t)strtoul(work, NULL, 16),
						   .began = first->modified };
			memcpy(out->token, first->token, TOKEN_SIZE);
			return true;
		}
	}
	return false;
}

void claims_keys(const struct claims *claims, const char *version, enum claim_kind kinds,
		 struct strlist *out)
{
	struct claims on = claims_on(claims, version);
	for (size_t i = 0; i < on.count; i++)
		if (on.items[i].kind & kinds)
			strlist_take(out, claim_key(version, on.items[i].token, on.items[i].kind));
}

size_t claims_drop_dead_repairs(struct dataset *dataset, const struct claims *claims, int64_t now)
{
	size_t live = 0;
	for (size_t i = 0; i < claims->repairs.count; i++) {
		const struct repair_claim *claim = &claims->repairs.items[i];
		if (now - claim->modified > dataset->lease)
			error_free(store_remove(dataset->store, claim->key));
		else
			live++;
	}
	return live;
}
