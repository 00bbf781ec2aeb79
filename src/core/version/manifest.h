/*
 * A manifest says what a version is: a header that describes it, and the list of its files. This
 * module alone turns versions into manifests and back, and decides which format they have.
 */
#pragma once

#include "core/version/version.h"

/*
 * Moves a manifest that has been read into the version, and leaves `record` empty. `dataset` is
 * where the manifest was read from, or NULL for an archive.
 */
struct error *manifest_take(struct dataset *dataset, struct version *version, struct record *record)
	MUST_USE;
/* The same, but an encrypted version that the user's password does not open stays `locked`. */
struct error *manifest_take_header(struct dataset *dataset, struct version *version,
				   struct record *record) MUST_USE;
bool manifest_is_encrypted(const struct version *version);
/* Adds the entries of the wanted pages to the version's files. */
struct error *manifest_read_pages(struct dataset *dataset, struct version *version) MUST_USE;

/*
 * Gives a manifest its header, to which the caller adds what describes the version. The manifest
 * must have its files by now, or pages in their place.
 */
void manifest_complete(struct record *manifest, const struct dataset *dataset, const char *token,
		       bool tree, enum layout_id layout);
/* Gives the record that an encrypted dataset stores in the manifest's place. */
struct error *manifest_seal(const struct dataset *dataset, const char *version,
			    const struct record *manifest, struct record *out) MUST_USE;
/* The header for a listed version's archive, in which every file has a hash. */
json_t *manifest_header_for_archive(struct dataset *dataset, const struct version *version);

const char *layout_name(enum layout_id layout);
bool layout_parse(const char *name, enum layout_id *out);
/* ERR_UNSUPPORTED for a layout of a later dsver. */
struct error *manifest_layout(const json_t *header, enum layout_id *out) MUST_USE;

/* A page is a record of files in one zstd frame. A writer stays well within these limits. */
#define MAX_PAGE_SIZE STORE_MAX_RANGE
#define MAX_PAGE_TEXT (16 * MIB)

/* Gives the addresses in a record of format 2 the kind that they have in this layout. */
void page_type_addresses(enum layout_id layout, struct filelist *files);
/* Also fills in `out`, all but its `at`. `files` is not empty. */
struct error *page_encode(const struct dataset *dataset, const struct filelist *files,
			  struct buffer *object, struct page *out) MUST_USE;
/* ERR_DAMAGED unless the object is just what `page` says. */
struct error *page_decode(const struct dataset *dataset, const struct page *page,
			  struct span object, struct filelist *out) MUST_USE;
/* Reads a page from the pool, and decodes it. A missing page is ERR_DAMAGED too. */
struct error *page_read(struct dataset *dataset, const struct page *page, struct filelist *out)
	MUST_USE;
