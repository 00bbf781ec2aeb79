/* Lists of files as text: paths between spaces, with a slash after a directory's. */
#pragma once

#include "core/dataset/filelist.h"
#include "unit/unit.h"

static inline struct filelist list_of(const char *text)
{
	struct filelist list = { 0 };
	SCOPED(str_drop) char *words = str_copy(text);
	for (char *rest, *path = strtok_r(words, " ", &rest); path;
	     path = strtok_r(NULL, " ", &rest)) {
		bool is_dir = str_ends_with(path, "/");
		path[strlen(path) - is_dir] = '\0';
		OK(filelist_add(&list, (struct file){ path, .size = !is_dir, .is_dir = is_dir }));
	}
	filelist_sort(&list);
	return list;
}

static inline void expect_list(const struct filelist *list, const char *expected)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	for (size_t i = 0; i < list->count; i++)
		buffer_format(&text, "%s%s%s", text.size ? " " : "", list->items[i].path,
			      list->items[i].is_dir ? "/" : "");
	ck_assert_str_eq(buffer_text(&text), expected);
}

#define LIST(name, text) SCOPED(filelist_release) struct filelist name = list_of(text)
