/* The fields of a record's lines. The getters accept a NULL line, and a field of the wrong type. */
#pragma once

#include <jansson.h>

#include "core/dataset/filelist.h"

/* NULL if the field is missing or is not text. */
const char *record_text(const json_t *line, const char *field);
/* Sets nothing if `value` is NULL. */
void record_set(json_t *line, const char *field, const char *value);
bool record_is(const json_t *line, const char *type);
/* 0 if the field is missing, negative or not an integer. */
uint64_t record_number(const json_t *line, const char *field);
void record_set_number(json_t *line, const char *field, uint64_t number);
/* A flag that is false is left out of the line. */
bool record_flag(const json_t *line, const char *field);
void record_set_flag(json_t *line, const char *field, bool flag);
bool record_hash(const json_t *line, struct hash *out);
void record_set_hash(json_t *line, struct hash hash);
struct totals record_totals(const json_t *line);
void record_set_totals(json_t *line, struct totals totals);
