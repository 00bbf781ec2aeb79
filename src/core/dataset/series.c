#include "core/dataset/series.h"

#include "core/dataset/fields.h"
#include "core/dataset/name.h"

void series_begin(struct series *series, struct dataset *dataset)
{
	*series = (struct series){ dataset, .made = json_object() };
	for (size_t i = 0; i < SERIES_RECENT; i++)
		series->recent[i] = TIME_FIRST;
	dataset->series = series;
}

void series_end(struct series *series)
{
	series->dataset->series = NULL;
	json_decref(series->made);
}

void series_pass(struct series *series, const char *name)
{
	memmove(series->recent, series->recent + 1, (SERIES_RECENT - 1) * sizeof(*series->recent));
	series->recent[SERIES_RECENT - 1] = name_time(name);
}

void series_add(struct series *series, const char *name, const json_t *manifest)
{
	const char *token = record_text(manifest, "token");
	series_pass(series, name);
	json_object_set_new(series->made, token, json_true());
}

bool series_vouches_for(const struct dataset *dataset, const json_t *manifest)
{
	const char *token = record_text(manifest, "token");
	return dataset->series && token && json_object_get(dataset->series->made, token);
}
