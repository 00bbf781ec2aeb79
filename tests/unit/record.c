#include "core/dataset/record.h"
#include "unit/lists.h"

static struct error *decode(const char *text, size_t size, struct record *out, bool *torn)
{
	SCOPED(source_drop) struct source *source = source_from_memory(text, size);
	return record_decode(source, RECORD_WHOLE, out, torn);
}

static char *encode(const char *type, struct filelist files)
{
	json_auto_t *header = record_header(type, "token");
	struct buffer text = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&text);
	OK(record_encode(&(struct record){ header, files }, sink));
	return buffer_take(&text);
}

TEST(a_record_comes_back_as_it_was)
{
	LIST(files, "a\"\n\\b dir/ z");
	files.items[0] = (struct file){ files.items[0].path,
					"stamp",
					.at = { "_files/1", ADDRESS_STAGED },
					.size = 7,
					.hash = hash_of("x", 1),
					.hashed = true,
					.executable = true,
					.withheld = 077,
					.dir_withheld = 007 };
	SCOPED(str_drop) char *text = encode("task", files);
	SCOPED(record_release) struct record record = { 0 };
	bool torn;
	OK(decode(text, strlen(text), &record, &torn));
	const struct file *first = record.files.items;
	ck_assert(filelist_equal(&files, &record.files, true));
	ck_assert(str_equal(first->stamp, "stamp") && str_equal(first->at.text, "_files/1"));
	ck_assert(first->withheld == 077 && first->dir_withheld == 007);
}

TEST(a_plain_manifest_does_not_say_where_bytes_once_lay)
{
	LIST(files, "a");
	files.items[0].at = (struct address){ "secret", ADDRESS_OBJECT };
	SCOPED(str_drop) char *text = encode("manifest", files);
	ck_assert_ptr_null(strstr(text, "secret"));
}

TEST(every_beginning_of_a_record_is_torn)
{
	LIST(files, "a b");
	SCOPED(str_drop) char *text = encode("manifest", files);
	for (size_t size = 0; size < strlen(text); size++) {
		struct record record = { 0 };
		bool torn;
		FAILS(ERR_DAMAGED, decode(text, size, &record, &torn));
		ck_assert(torn);
	}
}

#define HEADER(entries) "{\"format\":1,\"type\":\"task\",\"entries\":" #entries "}\n"
#define ENTRY(path) "{\"path\":\"" path "\",\"size\":1}\n"

static const char *const damaged[] = {
	"[]\n",
	HEADER(-1),
	HEADER(10000001),
	HEADER(0) "x",
	HEADER(0) ENTRY("a"),
	HEADER(2) ENTRY("b") ENTRY("a"),
	HEADER(1) ENTRY("../a"),
	HEADER(1) "{\"path\":\"a\"}\n",
	HEADER(1) "{\"path\":\"a\",\"size\":1,\"xxh128\":\"0\"}\n",
	HEADER(1) "{\"path\":\"a\",\"size\":1,\"staged\":\"../b\"}\n",
};

TEST_LOOP(damage_is_not_taken_for_a_torn_record, (int)COUNT_OF(damaged))
{
	struct record record = { 0 };
	bool torn;
	FAILS(ERR_DAMAGED, decode(damaged[_i], strlen(damaged[_i]), &record, &torn));
	ck_assert(!torn);
}
