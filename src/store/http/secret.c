#include "store/http/secret.h"

#include <pthread.h>

#include "base/str.h"
#include "store/http/url.h"

#define HIDDEN "***"
/* A shorter secret would match parts of ordinary words, and make messages unreadable. */
#define SHORTEST_SECRET 6
/* A server may quote only the start of a long token, so this much of one is hidden too. */
#define TELLING_LENGTH 16
#define LONGEST_TEXT 300

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct strlist secrets;

void secret_register(const char *secret)
{
	if (!secret || strlen(secret) < SHORTEST_SECRET)
		return;
	pthread_mutex_lock(&lock);
	strlist_add(&secrets, secret);
	strlist_take(&secrets, url_encode(secret));
	strlist_sort(&secrets);
	pthread_mutex_unlock(&lock);
}

/* How many bytes at the start of `text` give a secret away. */
static size_t secret_length_at(const char *text)
{
	size_t longest = 0;
	for (size_t i = 0; i < secrets.count; i++) {
		const char *secret = secrets.items[i];
		size_t same = 0;
		while (secret[same] && secret[same] == text[same])
			same++;
		if (!secret[same] || same >= TELLING_LENGTH)
			longest = GREATER(longest, same);
	}
	return longest;
}

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

char *secret_scrub(const char *text)
{
	struct buffer line = { 0 };
	text += strspn(text, " \t\r\n");
	pthread_mutex_lock(&lock);
	while (*text && !strchr("\r\n", *text) &&
	       line.size < LONGEST_TEXT + (continues_character(*text) ? 3U : 0U)) {
		size_t hidden = secret_length_at(text);
		bool control = (unsigned char)*text < ' ' || *text == '\x7f';
		if (hidden)
			buffer_format(&line, HIDDEN);
		else
			buffer_add(&line, control ? " " : text, 1);
		text += GREATER(hidden, 1);
	}
	pthread_mutex_unlock(&lock);
	if (*text && !strchr("\r\n", *text))
		buffer_format(&line, "...");
	return buffer_take(&line);
}

static bool is_harmless_key(const char *key, size_t length)
{
	static const char harmless[] =
		/* S3 */
		" delete delimiter encoding-type key-marker list-type max-keys partNumber prefix"
		" session start-after uploads versioning"
		/* Azure */
		" api-version blockid comp include maxresults recursive resource restype startFrom"
		/* Google */
		" alt fields generation ifGenerationMatch ifSourceGenerationMatch maxResults name"
		" startOffset uploadType"
		/* Databricks and WebHDFS */
		" action destination doas length offset op overwrite page_size path permission"
		" renameoptions startAfter user.name ";
	SCOPED(str_drop) char *word = str_format(" %.*s ", (int)length, key);
	return strstr(harmless, word) != NULL;
}

static void add_query(struct buffer *shown, const char *at)
{
	while (*at == '?' || *at == '&') {
		buffer_add(shown, at++, 1);
		size_t pair = strcspn(at, "&#"), key = strcspn(at, "=&#");
		if (is_harmless_key(at, key))
			buffer_add(shown, at, pair);
		else
			buffer_format(shown, "%.*s" HIDDEN, key < pair ? (int)key + 1 : 0, at);
		at += pair;
	}
}

char *secret_hide_in_url(const char *url, bool hide_path)
{
	struct buffer shown = { 0 };
	const char *scheme_end = strstr(url, "://"), *host = scheme_end ? scheme_end + 3 : url;
	const char *path = host + strcspn(host, "/?#"), *query = path + strcspn(path, "?#");
	buffer_add(&shown, url, (size_t)(host - url));
	for (const char *at = host; at < path; at++)
		if (*at == '@')
			host = at + 1;
	buffer_add(&shown, host, (size_t)((hide_path ? path : query) - host));
	if (hide_path)
		buffer_format(&shown, "/" HIDDEN);
	else
		add_query(&shown, query);
	return buffer_take(&shown);
}
