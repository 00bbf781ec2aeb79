#include "sim/user.h"

#include "base/age/primitives.h"
#include "base/path.h"
#include "core/job/attempt.h"
#include "core/layout/layout.h"
#include "core/layout/packed/packs.h"
#include "core/read/catalog.h"
#include "core/read/open.h"
#include "core/read/resolve.h"
#include "core/read/verify.h"
#include "core/version/manifest.h"
#include "core/version/tag.h"
#include "core/write/commit.h"
#include "core/write/restore.h"
#include "core/write/settle.h"
#include "core/write/stint.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/table.h"
#include "unit/unit.h"

enum layout_id user_layout;
bool user_saves_are_large, user_shares_cache;
static bool saves_in_vain;

/* The linker puts these around the core's own functions: see WRAPPED in tests.mk. */
__typeof__(stint_begin) __real_stint_begin, __wrap_stint_begin;
__typeof__(packs_add) __real_packs_add, __wrap_packs_add;
__typeof__(writer_place) __real_writer_place, __wrap_writer_place;
__typeof__(secret_random) __wrap_secret_random;

struct layout_writer *__wrap_stint_begin(struct stint *stint, const char *payload,
					 const struct bases *bases, const struct strlist *shunned)
{
	struct layout_writer *writer = __real_stint_begin(stint, payload, bases, shunned);
	if (user_saves_are_large)
		layout_allow_resuming(writer);
	return writer;
}

struct error *__wrap_packs_add(struct packs *packs, const struct frame *frame, struct range *out,
			       uint32_t *number)
{
	packs->is_large |= user_saves_are_large;
	return __real_packs_add(packs, frame, out, number);
}

struct error *__wrap_writer_place(struct writer *writer)
{
	return saves_in_vain ? error_new(ERR_FAILED, "in vain") : __real_writer_place(writer);
}

/* Even the keys come from the seed. */
void __wrap_secret_random(void *out, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)out)[i] = (unsigned char)random_below(256);
}

void user_set_password(void)
{
	setenv(PASSWORD_VARIABLE, "open sesame", true);
	password_take_from_env();
}

struct dataset *user_open(const char *path)
{
	SCOPED(store_drop) struct store *store = memory_connect(path);
	struct dataset *dataset = NULL;
	error_free(dataset_at(store, &dataset));
	return dataset;
}

struct error *user_plant(const char *dir, const char *tree)
{
	SCOPED(store_drop) struct store *store = memory_connect(dir);
	SCOPED(str_drop) char *words = str_copy(tree);
	for (char *rest, *path = strtok_r(words, " ", &rest); path;
	     path = strtok_r(NULL, " ", &rest)) {
		char *text = strchr(path, '=');
		*text++ = '\0';
		SCOPED(buffer_release) struct buffer bytes = { 0 };
		table_expand(text, &bytes);
		TRY(store_put(store, path, buffer_text(&bytes), bytes.size, WRITE_DATA));
	}
	return NULL;
}

static void plant_source(const char *tree)
{
	SCOPED(str_drop) char *dir = str_format("sources/%s.", tree);
	error_free(user_plant(dir, tree));
}

static struct error *open_source(const char *tree, struct content **out)
{
	sim_observe(plant_source, tree);
	SCOPED(str_drop) char *dir = str_format("sources/%s.", tree);
	SCOPED(store_drop) struct store *store = memory_connect(dir);
	return content_of_source(store, &(struct store_info){ STORE_DIR }, (struct placement){ 0 },
				 (struct scan_review){ 0 }, out);
}

static struct error *report(const struct publish_result *result, struct error *err, char **version)
{
	if (version && !sim_is_dead())
		*version = str_copy(result->version.name);
	return err;
}

struct error *user_save(const char *tree, struct publish_options options, char **version)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(content_drop) struct content *content = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	options.wait = WAIT_FOREVER;
	options.layout = layout_name(user_layout);
	TRY(open_source(tree, &content));
	return report(&result, publish(dataset, content, &options, &result), version);
}

void user_save_in_vain(const char *tree, struct publish_options options)
{
	saves_in_vain = true;
	error_free(user_save(tree, options, NULL));
	saves_in_vain = false;
}

struct error *user_restore(const char *selector, struct publish_options options, char **version)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version old = { 0 };
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	TRY(resolve(dataset, &(struct selector){ selector }, RECORD_WHOLE, &old));
	return report(&result, restore(dataset, dataset->url, &old, &options, &result), version);
}

struct error *user_begin(char **id)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(job_drop) struct job *job = NULL;
	TRY(job_begin(dataset, &job));
	str_replace(id, str_copy(job->id));
	return NULL;
}

static struct job *open_job(const char *id)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	return job_at(dataset, id);
}

struct error *user_task(const char *id, const char *task, const char *tree, bool *won)
{
	SCOPED(job_drop) struct job *job = open_job(id);
	SCOPED(content_drop) struct content *content = NULL;
	bool open;
	*won = false;
	TRY(task_begin(job, task, &open));
	TRY(open_source(tree, &content));
	return open ? task_attempt(job, task, content, won) : NULL;
}

static struct error *commit_expecting(struct job *job, uint64_t tasks,
				      struct publish_options options, char **version)
{
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	options.wait = WAIT_FOREVER;
	options.layout = layout_name(user_layout);
	return report(&result, commit(job, &options, &(struct commit_options){ tasks }, &result),
		      version);
}

struct error *user_commit(const char *id, struct publish_options options, char **version)
{
	SCOPED(job_drop) struct job *job = open_job(id);
	return commit_expecting(job, ANY_TASKS, options, version);
}

struct error *user_commit_winners(const char *id, char **version)
{
	SCOPED(job_drop) struct job *job = open_job(id);
	SCOPED(tasks_release) struct tasks tasks = { 0 };
	SCOPED(strlist_release) struct strlist unfinished = { 0 };
	TRY(tasks_read(job, &tasks));
	TRY(tasks_name_unfinished(job, &tasks, &unfinished));
	return commit_expecting(job, unfinished.count ? tasks.count : ANY_TASKS,
				(struct publish_options){ 0 }, version);
}

struct error *user_abort(const char *id)
{
	SCOPED(job_drop) struct job *job = open_job(id);
	return job_abort(job, WAIT_FOREVER);
}

struct error *user_prune(const char *path, struct prune_options options)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(path);
	SCOPED(prune_result_release) struct prune_result result = { 0 };
	return prune(dataset, &options, &result);
}

struct error *user_tag(const char *tag, const char *selector)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	TRY(resolve(dataset, &(struct selector){ selector }, RECORD_HEADER, &version));
	return tag_set(dataset, (struct tag_change){ tag, version.name, .may_move = true }, NULL);
}

static struct error *read_file(struct content *content, const struct file *file, void *arg)
{
	struct buffer *text = arg;
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&bytes);
	TRY(content_read(content, file, sink));
	table_abbreviate(&bytes);
	buffer_format(text, "%s%s=%s", text->size ? " " : "", file->path, buffer_text(&bytes));
	return NULL;
}

struct error *user_read(struct dataset *dataset, struct version *version, char **tree)
{
	SCOPED(content_drop) struct content *content = NULL;
	SCOPED(buffer_release) struct buffer text = { 0 };
	TRY(content_of_version(dataset, version, &content));
	TRY(content_each(content, NULL, 1, read_file, &text));
	*tree = buffer_take(&text);
	return NULL;
}

/* The first prune may have to finish a job, whose records then get a grace period of their own. */
struct error *user_sweep(const char *path)
{
	for (int round = 0; round < 2; round++) {
		sim_pass(8 * DAY);
		TRY(error_ignore(user_prune(path, (struct prune_options){ .leftovers = true }),
				 ERR_NOT_FOUND));
	}
	return NULL;
}

struct search {
	struct strlist visible, named;
	char *litter;
};

static struct error *note_named(const struct stored *stored, void *named)
{
	char *key = str_copy(stored->key);
	for (; *key; key = path_dir(key))
		strlist_take(named, key);
	free(key);
	return NULL;
}

static struct error *note_litter(const char *key, const struct store_info *info, void *arg)
{
	struct search *search = arg;
	const char *manifest = str_after(key, MANIFESTS_DIR "/");
	SCOPED(str_drop) char *name = name_leading(manifest ? manifest : key);
	bool belongs = name ? strlist_find(&search->visible, name) >= 0
			    : str_after(key, TAGS_DIR "/") || str_after(key, TAG_LOG_DIR "/") ||
				       str_after(key, ARCHIVE_DIR "/") ||
				       str_after(key, KEYS_DIR "/") ||
				       str_equal(key, ENCRYPTION_SIGN) ||
				       str_after(key, RECORDS_DIR "/_gap.") ||
				       strlist_find(&search->named, key) >= 0 ||
				       (info->kind == STORE_DIR && path_depth(key) <= 2);
	if (!belongs)
		str_replace(&search->litter, str_copy(key));
	return NULL;
}

struct error *user_find_litter(const char *path, char **out)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(path);
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	struct search search = { 0 };
	TRY(catalog_list(dataset,
			 &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX, true },
			 &catalog));
	for (size_t i = catalog.count; i--;) {
		SCOPED(verdict_release) struct verdict verdict = { 0 };
		TRY(verify_listing(dataset, &catalog.items[i], &verdict));
		if (verdict.count)
			str_replace(&search.litter, str_copy(verdict.items[0].key));
		strlist_add(&search.visible, catalog.items[i].name);
		TRY(layout_each_stored(dataset, &catalog.items[i], note_named, &search.named));
	}
	strlist_sort(&search.named);
	struct error *err = store_walk(dataset->store, "", note_litter, &search);
	strlist_release(&search.visible);
	strlist_release(&search.named);
	*out = search.litter;
	return err;
}

static struct error *check_present(const struct stored *stored, void *store)
{
	return store_stat(store, stored->key, &(struct store_info){ 0 });
}

static struct error *check_intact(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	TRY(catalog_list(dataset,
			 &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX, true },
			 &catalog));
	for (size_t i = 0; i < catalog.count; i++) {
		SCOPED(str_drop) char *tree = NULL;
		TRY(user_read(dataset, &catalog.items[i], &tree));
		TRY(layout_each_stored(dataset, &catalog.items[i], check_present, dataset->store));
	}
	return NULL;
}

void user_watch_intact(const char *path)
{
	static struct states checked;
	bool may_break =
		strstr(path, OBJECTS_DIR) ? !memory_has(path) : !!strstr(path, MANIFESTS_DIR);
	if (!may_break || !states_add(&checked, 0))
		return;
	SCOPED(error_drop) struct error *err = check_intact();
	if (err)
		sim_violation("Intact, after %s: %s", path, err->message);
}

void user_watch_no_damage(const char *path)
{
	SCOPED(str_drop) char *records = claim_key_of_damage("");
	if (strstr(path, records) && memory_has(path))
		sim_violation("True: %s was recorded, though nothing is damaged", path);
}

static struct shape shape_of(const char *selector)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	struct shape shape = { 0 };
	OK(resolve(dataset, &(struct selector){ selector }, RECORD_WHOLE, &version));
	OK(shape_add(&shape, dataset, &version));
	return shape;
}

void user_expect_full_shape(const char *selector)
{
	struct shape shape = shape_of(selector);
	ck_assert_msg(!shape_lack(&shape), "the fixture has no %s", shape_lack(&shape));
}

void user_expect_differences(const char *selector)
{
	struct shape shape = shape_of(selector);
	const char *lack = shape_lack_of_numbers(&shape);
	ck_assert_msg(!lack, "the fixture has no %s", lack);
}
