/* Where this system keeps its root certificates. Only trust.c needs this. */
#pragma once

/* A file of them, and a directory in which they are filed by hash. Either may be NULL. */
struct roots {
	const char *file, *dir;
};

/*
 * The places that libcurl was built with, if they exist. A libcurl that was built on another kind
 * of system gets the places of this kind.
 */
struct roots roots_of_system(void);
