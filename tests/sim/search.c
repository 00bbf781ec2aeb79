/* The search by time, against a full sort of random histories. */
#include "core/version/search.h"
#include "core/read/catalog.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/user.h"
#include "unit/unit.h"

static int64_t any_span(void)
{
	static const int64_t scales[] = { 3, SECOND, MINUTE, HOUR, DAY, 30 * DAY };
	return 1 + random_below(scales[random_below(COUNT_OF(scales))]);
}

static void add_folder(const char *name)
{
	SCOPED(str_drop) char *tree = str_format("%s/data=x", name);
	OK(user_plant(HOME, tree));
}

/* Bursts, steady stretches and gaps, in the past and perhaps the future, with strays among them. */
static void make_history(struct times *out)
{
	int64_t time = sim_time() - 40 * any_span() * random_below(2);
	for (int64_t stretches = random_below(6); stretches; stretches--) {
		int64_t step = any_span();
		for (int64_t left = random_below(random_below(2) ? 5 : 2500); left; left--) {
			char name[NAME_SIZE];
			name_format(time += 1 + random_below(step), name);
			ARRAY_PUSH(out, time);
			add_folder(name);
			name[NAME_SIZE - 2] = 'x';
			if (!random_below(50))
				add_folder(name);
		}
		time += any_span();
	}
	for (int64_t strays = random_below(3) ? 0 : random_below(300); strays; strays--) {
		SCOPED(str_drop) char *name = str_format("%c%d", "0z"[strays % 2], (int)strays);
		add_folder(name);
	}
	/* The history may be live, or long dormant. */
	sim_pass(random_below(3) ? GREATER(time - sim_time(), 0) + any_span() * random_below(30)
				 : 0);
}

static void check_from(struct dataset *dataset, const struct times *times, int64_t until,
		       size_t wanted)
{
	SCOPED(history_release) struct history history;
	history_start(&history, dataset, until);
	history.wants_one = random_below(2);
	size_t left = times->count;
	while (left && times->items[left - 1] > until)
		left--;
	for (int64_t found = 0; wanted-- && found != TIME_NONE;) {
		OK(history_next(&history, &found));
		int64_t expected = left ? times->items[--left] : TIME_NONE;
		if (found != expected)
			ck_abort_msg("%zu names from the oldest, the search is wrong", left);
	}
}

TEST_LOOP(the_search_agrees_with_a_full_sort, 120)
{
	sim_reset((uint64_t)_i);
	memory_reset((struct memory_setup){ _i % 8 ? MEMORY_COPIES : _i / 8 % MEMORY_KINDS,
					    .ignores_after = _i % 8 == 1 });
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(times_release) struct times times = { 0 };
	make_history(&times);
	check_from(dataset, &times, TIME_LAST, SIZE_MAX);
	for (int i = 0; i < 10 && times.count; i++) {
		int64_t near = times.items[random_below((int64_t)times.count)];
		check_from(dataset, &times, near + random_below(3) - 1, 3);
	}
}

/* In a history this long, the folders below the first visible one are taken on trust. */
TEST(a_long_bare_list_has_no_folder_that_was_found_without_data)
{
	sim_reset(1);
	memory_reset((struct memory_setup){ MEMORY_COPIES });
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	for (int days = 1; days <= 120; days++) {
		char name[NAME_SIZE];
		name_format(sim_time() - days * DAY, name);
		SCOPED(str_drop) char *tree = str_format("%s/data/_SUCCESS=x", name);
		OK(user_plant(HOME, tree));
	}
	OK(catalog_list(dataset, &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX },
			&catalog));
	ck_assert_uint_eq(catalog.count, 0);
}
