/*
 * The hidden command that the scripts in completions/ call. It takes the words after "dsver", up to
 * the word that is being typed. It prints ":files", or the candidates, each with a tab and a
 * description.
 */
#pragma once

#include "base/error.h"

#define COMPLETE_WORD "__complete"

struct error *complete(char **words) MUST_USE;
