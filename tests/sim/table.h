/*
 * Files of several chunks, which change a little from one edition to the next. In the text of a
 * tree, "@40.2" stands for the table of 40 rows in its edition 2. Every chunk differs between two
 * editions, so a packed version needs the pack of an earlier edition only for its anchors.
 * Likewise, "#300.2" stands for a safetensors file of 300 weights after 2 steps of training.
 */
#pragma once

#include "core/version/version.h"

/* The extents of the long table go into a list. Those of the short table stay in its entry. */
#define TABLES(edition) "t/long=@40." edition " t/short=@8." edition
/* The same goes for these, whose chunks are numbers in the packed layout. */
#define MODELS(edition) "w/large=#1900." edition " w/small=#400." edition
/* With more than 16 files, the list of files goes into a page. */
#define MANY "m/a= m/b= m/c= m/d= m/e= m/f= m/g= m/h= m/i= m/j= m/k= m/l= m/m= m/n= m/o= m/p="

/* Adds the bytes that a text stands for: a table, a model, or else the text itself. */
void table_expand(const char *text, struct buffer *out);
/* The reverse. Bytes that are not exactly a table or a model stay as they are. */
void table_abbreviate(struct buffer *bytes);

/* How often a packed version has each thing that only large, edited files bring about. */
struct shape {
	unsigned inline_deltas, listed_deltas, lists, pages;
	unsigned whole_numbers, inline_differences, listed_differences;
	unsigned lone_anchors; /* in a pack that the version needs for nothing but anchors */
};

/* Adds a version's counts. */
struct error *shape_add(struct shape *shape, struct dataset *dataset, struct version *version);
/* These name what has a count of 0, or give NULL: of what tables have, and of what models have. */
const char *shape_lack(const struct shape *shape);
const char *shape_lack_of_numbers(const struct shape *shape);
