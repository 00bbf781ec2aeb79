#!/usr/bin/env bats
# What a save to an encrypted dataset leaves in the user's cache.
load ../helper

@test "even the first save of many files keeps no copy of the pages" {
	use_password
	mkdir in && seq 12100 | split -l 1 -a 4 - in/
	for layout in packed encrypted; do
		XDG_CACHE_HOME=$PWD/$layout dsver save "$ROOT/$layout" in --layout "$layout"
	done
	same "$(find encrypted -type f | wc -l)" $(($(find packed -type f | wc -l) - 1))
}
