#include "unit/lists.h"

TEST(only_empty_directories_stay_in_a_list)
{
	LIST(list, "b/ a/ a-b a/x/ a/x/y b/ c/d/");
	OK(filelist_normalize(&list, NULL));
	expect_list(&list, "a-b a/x/y b/ c/d/");
}

static const struct {
	const char *list, *first, *second;
} clashes[] = {
	{ "a a", "a", "a" },
	{ "a a/", "a", "a" },
	{ "a a-b a.c a/d", "a", "a/d" },
};

TEST_LOOP(entries_that_cannot_both_exist_are_named, (int)COUNT_OF(clashes))
{
	LIST(list, clashes[_i].list);
	const char *clash[2];
	FAILS(ERR_FAILED, filelist_normalize(&list, clash));
	ck_assert_str_eq(clash[0], clashes[_i].first);
	ck_assert_str_eq(clash[1], clashes[_i].second);
}

static const char *const bad_paths[] = { "/a", "a/../b", "..", "a//b", "./a", "a/", "\xff" };

TEST_LOOP(a_path_stays_inside_its_tree, (int)COUNT_OF(bad_paths))
{
	FAILS(ERR_FAILED, filelist_check_path(bad_paths[_i]));
}

TEST(totals_leave_out_directories_and_what_was_dropped)
{
	LIST(list, "_SUCCESS a b c/");
	SUBSET(others, &list);
	EACH_FILE (file, &list)
		subset_set(&others, file, !str_equal(file->path, "b"));
	filelist_keep_only(&list, &others);
	struct totals totals = filelist_totals(&list);
	ck_assert(totals.files == 2 && totals.bytes == 2 && totals.data_files == 1);
}

TEST(a_private_directory_covers_what_lies_below_it_and_no_namesake)
{
	LIST(list, "a-b a/x a/y/z a0");
	filelist_withhold_below(&list, "a", 007);
	for (size_t i = 0; i < list.count; i++)
		ck_assert_uint_eq(list.items[i].withheld, i == 1 || i == 2 ? 007 : 0);
}
