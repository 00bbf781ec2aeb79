#include <locale.h>

#include "core/write/merge.h"
#include "unit/lists.h"

static const struct merge_case {
	enum merge_mode mode;
	const char *parent, *fresh;
	const char *kept; /* NULL if the merge is refused */
	char *named;
} cases[] = {
	{ MERGE_APPEND, "d=1/a _SUCCESS", "d=1/b _SUCCESS", "d=1/a" },
	{ MERGE_APPEND, "d=1/a", "d=1/a", NULL },
	{ MERGE_APPEND, "d=1/a", "top", NULL },
	{ MERGE_APPEND, "d=1/a", "e=1/a", NULL },
	{ MERGE_APPEND, "d=1/a", "d=2/e=1/a", NULL },
	{ MERGE_APPEND, "docs/a", "top", "docs/a" },
	{ MERGE_APPEND, "_delta_log/0.json d=1/a", "d=2/a", NULL },
	{ MERGE_APPEND, "_delta_log/0.json d=1/a", "_delta_log/1.json d=2/a",
	  "_delta_log/0.json d=1/a" },
	{ MERGE_APPEND, "c=caf\xc3\xa9/a", "c=cafe\xcc\x81/b", NULL },
	{ MERGE_PARTITIONS, "README d=1/.a.crc d=1/a d=10/a", "d=1/b", "README d=10/a" },
	{ MERGE_PARTITIONS, "y=1/m=1/a y=1/m=2/a", "y=1/m=2/b", "y=1/m=1/a" },
	{ MERGE_PARTITIONS, "y=1/m=1/a y=2/m=1/a", "y=1/m=2/b", "y=2/m=1/a", "y=1" },
	{ MERGE_PARTITIONS, "y=1/m=1/a", "y=2/m=1/a", NULL, "y=1" },
	{ MERGE_PARTITIONS, "y=1/m=1/a", "y=1/b", NULL },
	{ MERGE_PARTITIONS, "d=1/a d=2/a", "", "d=2/a", "d=1" },
	{ MERGE_PARTITIONS, "d=1/a d=2/a", "_metadata d=1/b", NULL },
};

TEST_LOOP(a_merge_keeps_what_it_does_not_replace_or_is_refused, (int)COUNT_OF(cases))
{
	setlocale(LC_CTYPE, "C.UTF-8");
	struct merge_case example = cases[_i];
	LIST(parent, example.parent);
	LIST(fresh, example.fresh);
	SCOPED(partition_plan_release) struct partition_plan plan = { 0 };
	struct strlist named = { &example.named, example.named != NULL };
	SCOPED(subset_release) struct subset kept = { 0 };
	SCOPED(error_drop)
	struct error *err = partition_merge(&parent, &(struct pages){ 0 }, &fresh, example.mode,
					    &named, false, &kept, &plan);
	ck_assert_int_eq(err != NULL, example.kept == NULL);
	filelist_keep_only(&parent, &kept);
	if (example.kept)
		expect_list(&parent, example.kept);
}

TEST(the_plan_sorts_partitions_by_what_happens_to_them)
{
	LIST(parent, "d=1/a d=2/a");
	LIST(fresh, "d=2/b d=3/a");
	SCOPED(partition_plan_release) struct partition_plan plan = { 0 };
	SCOPED(subset_release) struct subset kept = { 0 };
	OK(partition_merge(&parent, &(struct pages){ 0 }, &fresh, MERGE_PARTITIONS,
			   &(struct strlist){ 0 }, false, &kept, &plan));
	ck_assert(plan.kept.count == 1 && plan.replaced.count == 1 && plan.added.count == 1);
	ck_assert_str_eq(plan.kept.items[0], "d=1");
	ck_assert_str_eq(plan.replaced.items[0], "d=2");
	ck_assert_str_eq(plan.added.items[0], "d=3");
}
