#include "core/write/recall.h"

#include "core/dataset/keyring.h"
#include "core/local/note.h"
#include "core/pool/cache.h"
#include "core/pool/presence.h"

/* Fewer files have so few pages that reading them all takes one round trip. */
#define MANY_FILES 12000

void recall_start(struct recall *recall, struct dataset *dataset, const struct content *content)
{
	struct store *source = content ? content->place.store : NULL;
	if (!source || content->stored || !content->listed || content->files->count < MANY_FILES ||
	    !store_traits(source)->local || store_traits(dataset->store)->local)
		return;
	SCOPED(str_drop) char *url = store_canonical_url(dataset->store);
	*recall = (struct recall){ dataset, object_cache_start(dataset),
				   store_canonical_url(source), str_format("pages of %s", url) };
}

void recall_release(struct recall *recall)
{
	object_cache_drop(&recall->cache);
	free(recall->folder);
	free(recall->topic);
}

struct recalled {
	struct presence presence;
	struct span bytes;
};

/* The note has the first path, the size and the bytes of each page. */
static size_t find_in_note(struct note *note, const struct pages *pages, struct recalled out[])
{
	size_t count = 0;
	while (!note->spoilt && note->at < note->bytes.size && count < pages->count) {
		const struct page *page = pages_find(pages, note_take_text(note));
		struct span bytes = note_take_span(note);
		if (bytes.size == page->size &&
		    hash_equal(hash_of(bytes.data, bytes.size), page->hash))
			out[count++] = (struct recalled){ { page->at }, bytes };
	}
	return count;
}

struct error *recall_pages(const struct recall *recall, const struct version *version)
{
	SCOPED(note_release) struct note note = { 0 };
	const struct pages *pages = &version->pages;
	if (!recall->folder || !pages->count ||
	    !note_read((struct note_name){ recall->folder, recall->topic }, &note))
		return NULL;
	SCOPED(memory_drop) struct recalled *found = memory_zeroed(pages->count, sizeof(*found));
	SCOPED(memory_drop)
	struct presence **wanted = memory_zeroed(pages->count, sizeof(struct presence *));
	size_t count = find_in_note(&note, pages, found);
	for (size_t i = 0; i < count; i++)
		wanted[i] = &found[i].presence;
	int64_t trusted_until;
	TRY(presence_find(recall->dataset, wanted, count));
	TRY(version_find_checked(recall->dataset, version, &trusted_until));
	for (const struct recalled *page = found; page < found + count; page++)
		if (page->presence.state == PRESENCE_THERE &&
		    page->presence.size == page->bytes.size &&
		    page->presence.modified <= trusted_until)
			object_cache_keep(recall->dataset->cache, page->presence.name, 0,
					  page->bytes);
	return NULL;
}

void recall_remember(const struct recall *recall, const struct version *version)
{
	/* A note is in the clear, and recall_start() comes too early to know of encryption. */
	if (!recall->folder || !version->pages.count || dataset_is_encrypted(recall->dataset))
		return;
	struct new_note *note = note_begin((struct note_name){ recall->folder, recall->topic });
	for (size_t i = 0; i < version->pages.count; i++) {
		const struct page *page = &version->pages.items[i];
		SCOPED(buffer_release) struct buffer bytes = { 0 };
		if (!object_cache_read(recall->dataset->cache, page->at, 0, (size_t)page->size,
				       &bytes))
			continue;
		note_put_text(note, page->first);
		note_put_span(note, buffer_span(&bytes));
	}
	/* An older note that stays does no harm, as each page is checked against its manifest. */
	error_free(note_finish(note));
}
