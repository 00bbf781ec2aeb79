/* The fields of a record's lines. Getting one takes a NULL line, and a field of any type. */
#pragma once

#include <jansson.h>

#include "core/dataset/filelist.h"

/* Text, or NULL. */
const char *record_text(const json_t *line, const char *field);
/* Sets nothing if `value` is NULL. */
void record_set(json_t *line, const char *field, const char *value);
bool record_is(const json_t *line, const char *type);
/* A count, or 0. */
uint64_t record_number(const json_t *line, const char *field);
void record_set_number(json_t *line, const char *field, uint64_t number);
/* A flag is there only if it is true. */
bool record_flag(const json_t *line, const char *field);
void record_set_flag(json_t *line, const char *field, bool flag);
bool record_hash(const json_t *line, struct hash *out);
void record_set_hash(json_t *line, struct hash hash);
struct totals record_totals(const json_t *line);
void record_set_totals(json_t *line, struct totals totals);
