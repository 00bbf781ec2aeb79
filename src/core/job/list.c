#include "core/job/list.h"

#include "base/pool.h"
#include "core/dataset/name.h"
#include "core/job/attempt.h"
#include "core/job/chain.h"

void job_list_release(struct job_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		job_free(list->items[i].job);
	free(list->items);
	*list = (struct job_list){ 0 };
}

static struct error *summarize(size_t index, void *list)
{
	struct job_summary *summary = &((struct job_list *)list)->items[index];
	struct job_status status;
	json_auto_t *end = NULL;
	TRY(job_look(summary->job, &status));
	TRY(chain_read_end(summary->job, &status, &end));
	summary->open = status.exists && !end;
	summary->sealed = status.closed;
	return summary->open ? tasks_count(summary->job, &summary->tasks, &summary->unfinished)
			     : NULL;
}

struct error *job_list_open(struct dataset *dataset, struct job_list *out)
{
	SCOPED(strlist_release) struct strlist ids = { 0 };
	TRY(store_list_names(dataset->store, JOBS_DIR, &ids));
	for (size_t i = 0; i < ids.count; i++)
		if (job_began(ids.items[i]) != TIME_NONE)
			ARRAY_PUSH(out, (struct job_summary){ job_at(dataset, ids.items[i]) });
	TRY(pool_for(out->count, store_traits(dataset->store)->width, summarize, out));
	size_t kept = 0;
	for (size_t i = 0; i < out->count; i++) {
		if (out->items[i].open)
			out->items[kept++] = out->items[i];
		else
			job_free(out->items[i].job);
	}
	out->count = kept;
	return NULL;
}
