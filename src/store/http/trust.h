/*
 * Which root certificates libcurl is given. It decodes all of them anew for each connection, and a
 * usual bundle takes 35 ms. So a connection is first tried with a few, and with all only if those
 * cannot vouch for the server. The few are always among the roots that the settings name, and it is
 * always libcurl that verifies. Only http.c needs this.
 */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

/* Some or all of the roots, for one server. It lasts as long as the process. */
struct trust;

/*
 * For an https URL. `own_file`, if not NULL, is a file or a hashed directory that takes the place
 * of the usual roots. A kept connection is only used again with the same roots, so those `in_use`
 * stay if they can.
 */
const struct trust *trust_choose(const char *url, const char *own_file, const struct trust *in_use);
void trust_apply(const struct trust *trust, CURL *curl);
/* An https:// proxy is verified against all the roots that a server would be. */
void trust_apply_to_proxy(CURL *curl, const char *proxy_url, const char *own_file);
/* For a certificate that was refused: says where its root belongs. */
struct error *trust_hint(struct error *err, const char *own_file);
/* After a connection was made: notes which roots its server needs, for the next ones. */
void trust_learn(const struct trust *trust, CURL *curl);
/* After a certificate was refused: all the roots, or NULL if they have been tried already. */
const struct trust *trust_widen(const struct trust *trust);
