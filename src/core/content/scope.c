#include "core/content/scope.h"

static bool takes_everything(const struct selection *selection)
{
	bool takes_all = !selection->include.count;
	for (size_t i = 0; i < selection->include.count; i++)
		takes_all |= str_equal(selection->include.items[i], "*");
	return takes_all && !selection->exclude.count;
}

static json_t *selection_to_json(const struct selection *selection)
{
	return memory_check(json_pack("{so so}", "include", json_of_strings(&selection->include),
				      "exclude", json_of_strings(&selection->exclude)));
}

static void add_part(struct scope *scope, const json_t *selection)
{
	struct scope_part part = { 0 };
	json_to_strings(json_object_get(selection, "include"), &part.selection.include);
	json_to_strings(json_object_get(selection, "exclude"), &part.selection.exclude);
	sieve_start(&part.sieve, &part.selection);
	ARRAY_PUSH(scope, part);
}

void scope_set(struct scope *scope, const struct selection *selection)
{
	json_auto_t *part = selection_to_json(selection);
	scope_release(scope);
	if (!takes_everything(selection))
		add_part(scope, part);
}

void scope_widen(struct scope *scope, const struct selection *selection)
{
	json_auto_t *part = selection_to_json(selection), *parts = scope_to_json(scope);
	if (takes_everything(selection))
		scope_release(scope);
	for (size_t i = 0; i < json_array_size(parts); i++)
		if (json_equal(json_array_get(parts, i), part))
			return;
	if (scope_is_partial(scope))
		add_part(scope, part);
}

void scope_release(struct scope *scope)
{
	for (size_t i = 0; i < scope->count; i++) {
		selection_release(&scope->items[i].selection);
		sieve_release(&scope->items[i].sieve);
	}
	free(scope->items);
	*scope = (struct scope){ 0 };
}

bool scope_takes(const struct scope *scope, const struct file *file)
{
	bool takes = !scope_is_partial(scope) || !*file->path;
	for (size_t i = 0; !takes && i < scope->count; i++)
		takes = sieve_passes(&scope->items[i].sieve, file->path, file->is_dir);
	return takes;
}

void scope_want_pages(const struct scope *scope, struct pages *pages)
{
	if (!scope_is_partial(scope))
		pages_want_prefix(pages, "");
	for (size_t i = 0; i < scope->count; i++)
		selection_want_pages(&scope->items[i].selection, pages);
}

json_t *scope_to_json(const struct scope *scope)
{
	json_t *parts = memory_check(json_array());
	for (size_t i = 0; i < scope->count; i++)
		json_array_append_new(parts, selection_to_json(&scope->items[i].selection));
	return parts;
}

void scope_from_json(const json_t *parts, struct scope *out)
{
	for (size_t i = 0; i < json_array_size(parts); i++)
		add_part(out, json_array_get(parts, i));
}

bool scope_equal(const struct scope *a, const struct scope *b)
{
	json_auto_t *one = scope_to_json(a), *other = scope_to_json(b);
	return json_equal(one, other);
}

void scope_narrow(const struct scope *scope, struct content *content)
{
	SUBSET(taken, content->files);
	EACH_FILE (file, content->files)
		subset_set(&taken, file, scope_takes(scope, file));
	content_narrow(content, &taken);
}
