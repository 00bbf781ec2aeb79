#include "core/local/update_databases.h"

#include "base/path.h"
#include "core/local/sqlite.h"

struct database {
	const struct update_sides *sides;
	const struct update_plan *plan;
	const char *path;
};

static enum action action_at(const struct database *database, const char *path)
{
	const struct filelist *local = database->sides->local;
	const struct file *file = filelist_find(local, path);
	return file ? database->plan->actions[file - local->items] : ACTION_KEEP;
}

/* Will the journal be the version's own, or be gone? */
static bool is_updated_too(void *arg, const char *suffix)
{
	const struct database *database = arg;
	SCOPED(str_drop) char *path = str_format("%s%s", database->path, suffix);
	enum action action = action_at(database, path);
	return filelist_find(database->sides->wanted, path) ? action != ACTION_KEEP_EDIT
							    : action == ACTION_REMOVE;
}

struct error *update_check_databases(const struct update_sides *sides,
				     const struct update_plan *plan, const struct folder *folder,
				     const char *staged)
{
	for (size_t i = 0; i < folder->journaled.count; i++) {
		struct database database = { sides, plan, folder->journaled.items[i] };
		struct sqlite_company company = { is_updated_too, &database };
		SCOPED(str_drop)
		char *path = path_join(folder->path, database.path),
		     *fetched = path_join(staged, database.path);
		const struct file *wanted = filelist_find(sides->wanted, database.path);
		if (wanted && plan->fetches[wanted - sides->wanted->items])
			TRY(sqlite_check_replaced(path, fetched, company));
		/* Commits in a journal are an edit: --force is to undo it, and a removal would lose
		 * it. */
		else if (sides->force ? wanted != NULL
				      : action_at(&database, database.path) == ACTION_REMOVE)
			TRY(sqlite_check_settled(path, company));
	}
	return NULL;
}
