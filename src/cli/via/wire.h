/*
 * The JSON that stands for a struct on its way between hosts. Each wire_of_ call returns a new
 * reference. Each wire_to_ call takes JSON from the other host, which may be anything.
 */
#pragma once

#include "cli/offer.h"

/* An offer's description, apart from its list of files and its basis. */
struct error *wire_of_offer(const struct offer *offer, json_t **out) MUST_USE;
struct error *wire_to_offer(const json_t *json, struct offer *out) MUST_USE;

/* Apart from the list of files. */
json_t *wire_of_basis(const struct basis *basis);
struct error *wire_to_basis(const json_t *json, struct basis *out) MUST_USE;

/* NULL if no version was made. */
json_t *wire_of_receipt(const struct receipt *receipt);
void wire_to_receipt(const json_t *json, struct receipt *out);

/* The inquiry borrows from `json`, and from `scope` and `within`, which the caller releases. */
json_t *wire_of_inquiry(const struct inquiry *inquiry);
struct inquiry wire_to_inquiry(const json_t *json, struct scope *scope, struct strlist *within);

/* The question borrows from `json` and from `names`, which the caller releases. */
json_t *wire_of_question(const struct question *question);
struct error *wire_to_question(const json_t *json, struct strlist *names, struct question *out)
	MUST_USE;

json_t *wire_of_overview(const struct overview *overview);
struct error *wire_to_overview(const json_t *json, struct overview *out) MUST_USE;

json_t *wire_of_tags(const struct source_tags *tags);
struct error *wire_to_tags(const json_t *json, struct source_tags *out) MUST_USE;
