#include "base/rate.h"

#include "unit/unit.h"

TEST(rates_are_spelled_as_for_curl)
{
	static const struct {
		const char *text;
		uint64_t rate;
	} good[] = { { "0", 0 },
		     { "500", 500 },
		     { "500b", 500 },
		     { "100K", 100 * KIB },
		     { "100k", 100 * KIB },
		     { "1.5M", 1536 * KIB },
		     { ".5m", 512 * KIB },
		     { "2g", (uint64_t)2048 * MIB },
		     { "1MB", MIB },
		     { "1MiB/s", MIB } };
	static const char *const bad[] = { "",	   ".",	  "K",	 "-1",	  "0.5", "1e3",	 "0x10",
					   "1,5M", "inf", "2Mb", "2Mbit", "1MM", "9000P" };
	uint64_t rate;
	for (size_t i = 0; i < COUNT_OF(good); i++)
		ck_assert_msg(rate_parse(good[i].text, &rate) && rate == good[i].rate, "%s",
			      good[i].text);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		ck_assert_msg(!rate_parse(bad[i], &rate), "%s", bad[i]);
}
