#include "base/config.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define LARGEST_FILE (16 * MIB)
#define BLANKS " \t"

struct reader {
	struct config *config;
	const char *section;
	const char *parent; /* the last key that is not nested, if it has no value */
	size_t parent_indent;

	/* The last entry, while further lines may add to its value. */
	bool open, quoted;
	size_t indent;
	struct buffer value;
};

static char *section_name(const char *at, const char *end)
{
	struct buffer name = { 0 };
	while ((at += strspn(at, BLANKS "\"'")) < end) {
		size_t length = LESSER(strcspn(at, BLANKS "\"'"), (size_t)(end - at));
		buffer_format(&name, "%s%.*s", name.size ? " " : "", (int)length, at);
		at += length;
	}
	return buffer_take(&name);
}

/* A comment starts after a blank. In a command with quotes, what looks like one may not be. */
static void add_to_value(struct reader *reader, const char *text)
{
	const char *end = text;
	for (; *end; end++) {
		reader->quoted |= *end == '"' || *end == '\'';
		if (!reader->quoted && end > text && strchr(BLANKS, end[-1]) && strchr("#;", *end))
			break;
	}
	SCOPED(str_drop) char *kept = str_slice(text, (size_t)(end - text));
	SCOPED(str_drop) char *trimmed = str_trim(kept);
	buffer_format(&reader->value, "%s%s", reader->value.size ? "\n" : "", trimmed);
}

static void close_entry(struct reader *reader)
{
	if (!reader->open)
		return;
	struct config_entry *entry = &reader->config->items[reader->config->count - 1];
	if (reader->value.size && reader->parent == entry->key)
		reader->parent = NULL;
	entry->value = buffer_take(&reader->value);
	reader->open = reader->quoted = false;
}

static void open_entry(struct reader *reader, const char *line, size_t key_length, size_t indent)
{
	close_entry(reader);
	SCOPED(str_drop) char *padded = str_slice(line, key_length);
	char *key = str_trim(padded);
	if (reader->parent && indent > reader->parent_indent) {
		str_replace(&key, str_format("%s.%s", reader->parent, key));
	} else {
		reader->parent = key;
		reader->parent_indent = indent;
	}
	ARRAY_PUSH(reader->config, (struct config_entry){ str_copy(reader->section), key });
	reader->open = true;
	reader->indent = indent;
	add_to_value(reader, line + key_length + 1);
}

static void open_section(struct reader *reader, char *name)
{
	close_entry(reader);
	ARRAY_PUSH(reader->config, (struct config_entry){ name });
	reader->section = name;
	reader->parent = NULL;
}

/*
 * Python takes every deeper line for more of the value, but people also indent keys by mistake.
 * An option, several words, a URL, an ARN and a Windows path are no such key.
 */
static bool looks_like_key(const char *line)
{
	const char *at = line;
	if (!isalnum((unsigned char)*at) && *at != '_')
		return false;
	while (isalnum((unsigned char)*at) || (*at && strchr("_-.", *at)))
		at++;
	if (*at == ':' && !isblank((unsigned char)at[1]))
		return !strpbrk(at + 1, ":/\\");
	at += strspn(at, BLANKS);
	return *at == '=' || *at == ':';
}

static bool read_line(struct reader *reader, const char *raw)
{
	SCOPED(str_drop) char *line = str_trim(raw);
	size_t indent = strspn(raw, BLANKS), key_length = strcspn(line, "=:");
	const char *heading_end = *line == '[' ? strchr(line, ']') : NULL;
	if (!*line || *line == '#' || *line == ';')
		return true;
	if (heading_end)
		open_section(reader, section_name(line + 1, heading_end));
	else if (reader->open && indent > reader->indent && !looks_like_key(line))
		add_to_value(reader, line);
	else if (*line != '[' && line[key_length])
		open_entry(reader, line, key_length, indent);
	else
		return false;
	return true;
}

struct error *config_parse(const char *text, const char *name, struct config *out)
{
	const char *rest = str_skip_bom(text);
	SCOPED(close_entry) struct reader reader = { out, .section = "" };
	for (size_t number = 1; *rest; number++) {
		size_t length = strcspn(rest, "\n");
		SCOPED(str_drop) char *line = str_slice(rest, length);
		if (!read_line(&reader, line))
			return error_new(ERR_USAGE,
					 "%s, line %zu: expected [section] or key = value", name,
					 number);
		rest += length + (rest[length] != '\0');
	}
	return NULL;
}

struct error *config_load(const char *path, struct config *out)
{
	/* This also passes over the home of another user, which sudo and containers leave set. */
	if (!path || access(path, F_OK) != 0)
		return NULL;
	SCOPED(buffer_release) struct buffer text = { 0 };
	TRY(file_read(path, LARGEST_FILE, &text));
	if (strlen(buffer_text(&text)) != text.size)
		return error_new(ERR_USAGE, "%s is not UTF-8 text", path);
	return config_parse(buffer_text(&text), path, out);
}

void config_release(struct config *config)
{
	for (size_t i = 0; i < config->count; i++) {
		free(config->items[i].section);
		free(config->items[i].key);
		free(config->items[i].value);
	}
	free(config->items);
	*config = (struct config){ 0 };
}

const char *config_get(const struct config *config, const char *section, const char *key)
{
	for (size_t i = config->count; i--;) {
		const struct config_entry *entry = &config->items[i];
		if (entry->key && str_equal(entry->section, section) &&
		    !strcasecmp(entry->key, key))
			return *entry->value ? entry->value : NULL;
	}
	return NULL;
}

bool config_has_section(const struct config *config, const char *section)
{
	for (size_t i = 0; i < config->count; i++)
		if (str_equal(config->items[i].section, section))
			return true;
	return false;
}

char *config_path(const char *variable, const char *in_home)
{
	const char *named = str_env(variable), *home = str_env("HOME");
	if (named && !str_after(named, "~/"))
		return str_copy(named);
	return home ? path_join(home, named ? named + 2 : in_home) : NULL;
}
