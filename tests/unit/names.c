#include "base/names.h"

#include "unit/unit.h"

TEST(a_name_keeps_its_number_however_many_follow)
{
	SCOPED(names_release) struct names names = { 0 };
	ck_assert_uint_eq(names_find(&names, "0"), NO_NAME);
	for (int round = 0; round < 2; round++) {
		for (uint32_t i = 0; i < 1000; i++) {
			SCOPED(str_drop) char *name = str_format("%u", i);
			ck_assert_uint_eq(names_find(&names, name), round ? i : NO_NAME);
			ck_assert_uint_eq(names_add(&names, name), i);
		}
	}
	ck_assert_uint_eq(names.list.count, 1000);
}
