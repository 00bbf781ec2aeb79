/* The planner, and the layouts that carry out its plans. */
#include "core/layout/plan.h"
#include "unit/datasets.h"

/* Two versions as bases, and a source that has one file of each, an edited one, and a new one. */
struct scene {
	struct dataset *dataset;
	struct version versions[2];
	struct base items[2];
	struct bases bases;
	struct strlist shunned;
	struct content *source;
	struct plan_request request;
};

static void put_text(struct store *dir, const char *path, const char *text)
{
	OK(store_put(dir, path, text, strlen(text), WRITE_REPLACE));
}

static void scene_start(struct scene *scene, enum layout_id id, const char *layout)
{
	SCOPED(store_drop) struct store *dir = scratch_dir();
	*scene = (struct scene){ scratch_dataset(), .bases = { scene->items, 2 } };
	put_text(dir, "edited", "before");
	for (size_t i = 0; i < 2; i++) {
		put_text(dir, "in-first", i ? "changed" : "the 1st");
		put_text(dir, "in-second", i ? "the 2nd" : "not yet");
		scene->versions[i] = save_dir(scene->dataset, dir, layout);
		scene->items[i] = (struct base){ layout_open(scene->dataset, &scene->versions[i]),
						 id != LAYOUT_PLAIN };
		scene->items[i].content->shunned = &scene->shunned;
	}
	put_text(dir, "in-first", "the 1st");
	put_text(dir, "edited", "after!");
	put_text(dir, "new", "new");
	scene->source = content_of_dir(dir);
	scene->request = (struct plan_request){ layout_get(id), scene->dataset, &scene->bases };
}

static void scene_release(struct scene *scene)
{
	for (size_t i = 0; i < 2; i++) {
		content_free(scene->items[i].content);
		version_release(&scene->versions[i]);
	}
	content_free(scene->source);
	strlist_release(&scene->shunned);
	dataset_free(scene->dataset);
}

static struct choice choice_for(const struct plan *plan, const char *path)
{
	return plan_choice(plan, filelist_find(plan->content->files, path));
}

static const char *const layouts[] = { "plain", "shared", "packed" };

TEST_LOOP(a_file_is_reused_from_whichever_base_has_its_bytes, (int)COUNT_OF(layouts))
{
	SCOPED(scene_release) struct scene scene;
	SCOPED(plan_release) struct plan plan = { 0 };
	scene_start(&scene, _i, layouts[_i]);
	OK(content_hash_all(scene.source));
	OK(plan_new_files(scene.request, scene.source, &plan));
	ck_assert_ptr_eq(choice_for(&plan, "in-first").base, &scene.items[0]);
	ck_assert_ptr_eq(choice_for(&plan, "in-second").base, &scene.items[1]);
	ck_assert_int_eq(choice_for(&plan, "edited").fate, FATE_WRITTEN);
	ck_assert_int_eq(choice_for(&plan, "new").fate, FATE_WRITTEN);
}

TEST(the_planner_reads_only_files_that_a_base_may_have)
{
	SCOPED(scene_release) struct scene scene;
	SCOPED(plan_release) struct plan plan = { 0 };
	scene_start(&scene, LAYOUT_SHARED, "shared");
	OK(plan_new_files(scene.request, scene.source, &plan));
	ck_assert_uint_eq(plan.reused, 2);
	ck_assert(!filelist_find(scene.source->files, "new")->hashed);
}

TEST(an_object_is_not_named_for_a_file_that_is_more_private)
{
	SCOPED(scene_release) struct scene scene;
	SCOPED(plan_release) struct plan plan = { 0 };
	scene_start(&scene, LAYOUT_SHARED, "shared");
	for (size_t i = 0; i < scene.source->files->count; i++)
		scene.source->files->items[i].withheld ^= WITHHELD_FROM_ALL;
	OK(plan_new_files(scene.request, scene.source, &plan));
	ck_assert_uint_eq(plan.reused, 0);
}

static struct error *may_write(void *arg)
{
	(void)arg;
	return NULL;
}

TEST_LOOP(a_layout_names_the_objects_of_both_bases, 2)
{
	SCOPED(scene_release) struct scene scene;
	SCOPED(plan_release) struct plan plan = { 0 };
	scene_start(&scene, 1 + _i, layouts[1 + _i]);
	OK(content_hash_all(scene.source));
	OK(plan_new_files(scene.request, scene.source, &plan));
	const struct layout *layout = scene.request.layout;
	SCOPED(placings_release) struct placings placings = placings_for(scene.source);
	struct layout_writer *writer = layout->begin(&(struct layout_target){
		scene.dataset, "token", "payload", &scene.bases, may_write });
	OK(layout->put(writer, &plan, &placings));
	EACH_FILE (file, scene.source->files) {
		const struct file *twin = plan_choice(&plan, file).twin;
		const char *at = filelist_placed(scene.source->files, placings.items, file).at.text;
		ck_assert(twin ? str_equal(at, twin->at.text) : str_after(at, "token.") != NULL);
		ck_assert_int_eq(file->at.kind, ADDRESS_NONE);
	}
	layout->end(writer, true);
}

TEST(a_kept_file_is_written_again_only_if_its_object_is_shunned)
{
	SCOPED(scene_release) struct scene scene;
	SCOPED(plan_release) struct plan plan = { 0 };
	scene_start(&scene, LAYOUT_SHARED, "shared");
	const struct filelist *files = &scene.versions[1].files;
	SUBSET(kept, files);
	EACH_FILE (file, files)
		subset_set(&kept, file, !str_equal(file->path, "edited"));
	SCOPED(str_drop) char *key = object_key(filelist_find(files, "in-first")->at.text);
	strlist_take(&scene.shunned, damage_id(key));
	scene.items[1].kept = &kept;
	OK(plan_kept_files(scene.request, &scene.items[1], &plan));
	ck_assert_int_eq(choice_for(&plan, "edited").fate, FATE_DROPPED);
	ck_assert_int_eq(choice_for(&plan, "in-first").fate, FATE_WRITTEN);
	ck_assert_int_eq(choice_for(&plan, "in-second").fate, FATE_KEPT);
}
