#include "base/config.h"
#include "unit/unit.h"

#define CONFIG(name, text)                                 \
	SCOPED(config_release) struct config name = { 0 }; \
	OK(config_parse(text, "file", &name))

TEST(a_file_from_windows_reads_like_any_other)
{
	CONFIG(config, "\xef\xbb\xbf[default]\r\nRegion = eu-west-1\r\n\r\nkey:value");
	ck_assert_pstr_eq(config_get(&config, "default", "region"), "eu-west-1");
	ck_assert_pstr_eq(config_get(&config, "default", "key"), "value");
}

TEST(comments_go_but_what_only_looks_like_one_stays)
{
	CONFIG(config, "# top\n[a] ; why\n  ; indented\nx = 1 # one\ny = a#b;c==\nz = run 'a ; b'\n"
		       "empty = # nothing\n");
	ck_assert_pstr_eq(config_get(&config, "a", "x"), "1");
	ck_assert_pstr_eq(config_get(&config, "a", "y"), "a#b;c==");
	ck_assert_pstr_eq(config_get(&config, "a", "z"), "run 'a ; b'");
	ck_assert_ptr_null(config_get(&config, "a", "empty"));
}

TEST(indentation_nests_only_below_a_key_without_a_value)
{
	CONFIG(config, "[a]\nregion = outer\ns3 =\n  region = inner\n\tstyle = path\nafter = 1\n"
		       "    stray = 2\n  [b]\n  key = 3\n");
	ck_assert_pstr_eq(config_get(&config, "a", "region"), "outer");
	ck_assert_pstr_eq(config_get(&config, "a", "s3.region"), "inner");
	ck_assert_pstr_eq(config_get(&config, "a", "s3.style"), "path");
	ck_assert_pstr_eq(config_get(&config, "a", "after"), "1");
	ck_assert_pstr_eq(config_get(&config, "a", "stray"), "2");
	ck_assert_pstr_eq(config_get(&config, "b", "key"), "3");
}

TEST_LOOP(lines_of_any_length_survive, 4)
{
	int length = (int[]){ 191, 200, 2500, 100000 }[_i];
	SCOPED(str_drop) char *name = str_format("%0*d", length, 7);
	SCOPED(str_drop) char *text = str_format("#%s\n[%s]\ntoken=%s\nnext=1\n", name, name, name);
	CONFIG(config, text);
	ck_assert(str_equal(config_get(&config, name, "token"), name));
	ck_assert_pstr_eq(config_get(&config, name, "next"), "1");
}

TEST(sections_are_tidied_merged_and_may_be_empty)
{
	CONFIG(config, "[ profile  \"my team\" ]\na=1\nb=1\n[bare]\n[profile my team]\na=2\n");
	ck_assert_pstr_eq(config_get(&config, "profile my team", "a"), "2");
	ck_assert_pstr_eq(config_get(&config, "profile my team", "b"), "1");
	ck_assert(config_has_section(&config, "bare") && !config_has_section(&config, "other"));
}

TEST(a_bad_line_is_named_but_not_quoted)
{
	SCOPED(config_release) struct config config = { 0 };
	SCOPED(error_drop) struct error *err = config_parse("[a]\nx=1\nhunter2\n", "file", &config);
	ck_assert(error_is(err, ERR_USAGE));
	ck_assert_str_eq(err->message, "file, line 3: expected [section] or key = value");
}

TEST(a_line_that_only_continues_a_value_is_refused)
{
	SCOPED(config_release) struct config config = { 0 };
	FAILS(ERR_USAGE, config_parse("key = value\n\f more\n", "config", &config));
}

TEST_LOOP(a_value_goes_on_over_deeper_lines, 7)
{
	const char *more = (const char *[]){ "--url=https://x", "--profile x",	 "https://x/?a=b",
					     "arn:aws:iam::1",	"get --as=json", "C:\\keys",
					     "'a = b ; c'" }[_i];
	SCOPED(str_drop)
	char *text = str_format(
		"[a]\r\n run = tool # why\r\n\r\n # note\r\n   %s\r\n\t\tend\r\n b=1", more);
	SCOPED(str_drop) char *whole = str_format("tool\n%s\nend", more);
	CONFIG(config, text);
	ck_assert_pstr_eq(config_get(&config, "a", "run"), whole);
	ck_assert_pstr_eq(config_get(&config, "a", "b"), "1");
}

TEST(a_value_may_start_below_its_key_or_be_nested_but_not_cross_a_heading)
{
	CONFIG(config, "[a]\nrun =\n  tool --x=1 ; why\n  stray: 2\ns3 =\n  k = 1\n    2\n  l:3\n");
	ck_assert_pstr_eq(config_get(&config, "a", "run"), "tool --x=1");
	ck_assert_pstr_eq(config_get(&config, "a", "stray"), "2");
	ck_assert_pstr_eq(config_get(&config, "a", "s3.k"), "1\n2");
	ck_assert_pstr_eq(config_get(&config, "a", "s3.l"), "3");
	FAILS(ERR_USAGE, config_parse("x = 1\n[b]\n  more\n", "config", &config));
	FAILS(ERR_USAGE, config_parse("[b = 1\n", "config", &config));
}

TEST(a_variable_loses_the_quotes_and_line_end_of_an_env_file)
{
	static const char *const cases[][2] = {
		{ "a\r", "a" },	  { "\"a b\"", "a b" }, { "'a'\r\n", "a" },
		{ "\"\"", NULL }, { "\r", NULL },	{ "'\"a\"'", "\"a\"" },
		{ "\"", "\"" },	  { "\"a'", "\"a'" },	{ "'a' 'b'\r", "'a' 'b'" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		setenv("SETTING", cases[i][0], 1);
		ck_assert_pstr_eq(str_env("SETTING"), cases[i][1]);
		ck_assert_ptr_eq(str_env("SETTING"), str_env("SETTING"));
		ck_assert_str_eq(getenv("SETTING"), cases[i][0]);
	}
}
