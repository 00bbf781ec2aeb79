/*
 * libcurl's header, and the options that its older releases do not name. The numbers never change,
 * and a libcurl that does not know one says so. What counts is thus the library that dsver runs
 * with, and not the one that it was built with.
 */
#pragma once

#include <curl/curl.h>

#if !CURL_AT_LEAST_VERSION(7, 77, 0)
#define CURLOPT_CAINFO_BLOB ((CURLoption)(CURLOPTTYPE_BLOB + 309))
#endif

#if !CURL_AT_LEAST_VERSION(7, 80, 0)
#define CURLOPT_PREREQFUNCTION ((CURLoption)(CURLOPTTYPE_FUNCTIONPOINT + 312))
#define CURLOPT_PREREQDATA ((CURLoption)(CURLOPTTYPE_OBJECTPOINT + 313))
#define CURL_PREREQFUNC_OK 0
#define CURL_PREREQFUNC_ABORT 1
#endif
