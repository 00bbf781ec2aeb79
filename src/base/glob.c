#include "base/glob.h"

#include <string.h>
#include <wctype.h>

#include "base/str.h"

/* Each of these reads at `*at`, which is before `end`, and moves it on. */

/* Gives -1 for a backslash that has nothing to quote. */
static int read_literal(const char **at, const char *end)
{
	if (**at == '\\' && ++*at == end)
		return -1;
	return (unsigned char)*(*at)++;
}

/* Reads [:digit:] or its like, if that is there. An unknown class spoils the pattern. */
static bool read_class(const char **at, const char *end, int byte, bool *found, bool *spoilt)
{
	const char *start = *at, *close = memchr(start, ']', (size_t)(end - start));
	if (!close || close - start < 3 || *start != '[' || start[1] != ':' || close[-1] != ':')
		return false;
	SCOPED(str_drop) char *name = str_slice(start + 2, (size_t)(close - start - 3));
	wctype_t class = wctype(name);
	*spoilt |= !class;
	*found |= class && byte < 0x80 && iswctype((wint_t)byte, class);
	*at = close + 1;
	return true;
}

static bool read_set(const char **at, const char *end, int byte)
{
	bool negated = ++*at < end && (**at == '!' || **at == '^'), found = false, spoilt = false;
	*at += negated;
	for (const char *first = *at; *at < end && (**at != ']' || *at == first);) {
		if (read_class(at, end, byte, &found, &spoilt))
			continue;
		int low = read_literal(at, end);
		found |= byte == low;
		if (end - *at > 1 && **at == '-' && (*at)[1] != ']') {
			++*at;
			int high = read_literal(at, end);
			found |= low <= byte && byte <= high;
		}
	}
	return *at < end && *(*at)++ == ']' && !spoilt && found != negated;
}

static bool read_one(const char **at, const char *end, int byte)
{
	if (**at == '[')
		return byte != '/' && read_set(at, end, byte);
	if (**at == '?')
		return ++*at, byte != '/';
	return read_literal(at, end) == byte;
}

struct position {
	const char *pattern, *path;
};

/* On a mismatch only the last "*" and the last "**" need to take more, so nothing recurses. */
bool glob_matches(struct span pattern, struct span path)
{
	const char *start = pattern.data, *end = start + pattern.size;
	const char *path_end = (const char *)path.data + path.size;
	struct position at = { start, path.data }, star = { 0 }, double_star = { 0 };
	while (at.pattern < end || at.path < path_end) {
		const char *next = at.pattern;
		while (next < end && *next == '*')
			next++;
		bool is_double = next - at.pattern > 1 &&
				 (at.pattern == start || at.pattern[-1] == '/') &&
				 (next == end || *next == '/');
		if (is_double && next == end)
			return true;
		if (is_double) {
			at = double_star = (struct position){ next + 1, at.path };
			star.pattern = NULL;
		} else if (next > at.pattern) {
			at = star = (struct position){ next, at.path };
		} else if (at.pattern < end && at.path < path_end &&
			   read_one(&at.pattern, end, (unsigned char)*at.path)) {
			if (*at.path++ == '/')
				star.pattern = NULL;
		} else if (star.pattern && star.path < path_end && *star.path != '/') {
			star.path++;
			at = star;
		} else {
			const char *slash = double_star.pattern
						    ? memchr(double_star.path, '/',
							     (size_t)(path_end - double_star.path))
						    : NULL;
			if (!slash)
				return false;
			double_star.path = slash + 1;
			at = double_star;
			star.pattern = NULL;
		}
	}
	return true;
}
