#include "core/layout/packed/kin.h"

#include "base/path.h"
#include "core/layout/packed/models.h"
#include "core/layout/packed/slicer.h"

#define LIKENESSES 5

/* Hashes of ever less of a path. The earlier two paths share a hash, the more alike they are. */
struct likenesses {
	uint64_t of[LIKENESSES];
};

static struct likenesses likenesses_of(const char *path)
{
	const char *base = path_base(path), *end = path + strlen(path);
	return (struct likenesses){ { model_hash_without_digits(path, path),
				      model_hash_without_digits(path, base), model_series(path),
				      model_hash_without_digits(base, end) } };
}

static uint64_t key_of(const struct likenesses *likenesses, size_t which, uint64_t name)
{
	const uint64_t parts[] = { which, likenesses->of[which], name };
	return index_hash(parts, sizeof(parts));
}

static uint64_t name_at(const struct kin *kin, size_t place)
{
	uint64_t landmark = kin->landmarks[place];
	return landmark_is_of_tensor(landmark) && landmark & LANDMARK_FIRST
		       ? landmark & ~LANDMARK_LAST
		       : 0;
}

static const uint32_t *find(const struct kin *kin, uint64_t key, uint64_t name)
{
	const uint32_t *place;
	for (size_t tried = 0; (place = index_next(&kin->places, key, &tried));)
		if (name_at(kin, *place) == name)
			break;
	return place;
}

struct holder {
	const char *path;
	struct surveyed_file known;
};

static int compare_latest_first(const void *a, const void *b)
{
	return str_compare_numbered(((const struct holder *)b)->path,
				    ((const struct holder *)a)->path);
}

static bool has_tensor(const struct kin *kin, struct surveyed_file known)
{
	for (size_t place = known.first; place < known.first + known.count; place++)
		if (name_at(kin, place))
			return true;
	return false;
}

static void add_file(struct kin *kin, const struct holder *holder)
{
	struct likenesses likenesses = likenesses_of(holder->path);
	for (uint32_t i = 0, place = holder->known.first; i < holder->known.count; i++, place++) {
		uint64_t name = name_at(kin, place);
		for (size_t which = 0; name && which < LIKENESSES; which++)
			if (!find(kin, key_of(&likenesses, which, name), name))
				index_add(&kin->places, key_of(&likenesses, which, name), place);
	}
}

static void add_base(struct kin *kin, const struct survey *survey, const struct base *base)
{
	struct {
		struct holder *items;
		size_t count, capacity;
	} holders = { 0 };
	EACH_FILE (old, base->content->files) {
		struct surveyed_file known = survey_of(survey, base, old);
		if (has_tensor(kin, known))
			ARRAY_PUSH(&holders, (struct holder){ old->path, known });
	}
	ARRAY_SORT(&holders, compare_latest_first);
	for (size_t i = 0; i < holders.count; i++)
		add_file(kin, &holders.items[i]);
	free(holders.items);
}

void kin_start(struct kin *kin, const struct survey *survey, const uint64_t *landmarks)
{
	*kin = (struct kin){ landmarks };
	for (size_t i = 0; survey->bases && i < survey->bases->count; i++)
		if (survey->files[i])
			add_base(kin, survey, &survey->bases->items[i]);
}

void kin_release(struct kin *kin)
{
	index_release(&kin->places);
}

bool kin_find(const struct kin *kin, const char *path, uint64_t name, size_t *out)
{
	if (!kin->places.count)
		return false;
	struct likenesses likenesses = likenesses_of(path);
	for (size_t which = 0; which < LIKENESSES; which++) {
		const uint32_t *place = find(kin, key_of(&likenesses, which, name), name);
		if (place) {
			*out = *place;
			return true;
		}
	}
	return false;
}
