/* Text for a command in a hint, which the user is to paste into a shell. */
#pragma once

/* The text as one word, in quotes if it needs them. */
char *shell_word(const char *text) __attribute__((returns_nonnull));
