/* The lines that follow a record's header: each describes a file or, in a manifest, a page. */
#pragma once

#include <jansson.h>

#include "core/dataset/pages.h"

/* `kind` is that of the addresses in the record. With ADDRESS_NONE, the address is left out. */
json_t *entry_of_file(const struct file *file, enum address_kind kind);
json_t *entry_of_page(const struct page *page);
/* The strings of `out` are borrowed from the entry. */
bool entry_to_file(const json_t *entry, enum address_kind kind, struct file *out);
bool entry_to_page(const json_t *entry, struct page *out);
