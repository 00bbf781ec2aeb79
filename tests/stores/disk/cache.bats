#!/usr/bin/env bats
# What the cache knows of a folder follows that folder, and never hides an edit.
load ../../helper

# files_read COMMAND...: the names of the files ending in .csv that it opens outside the datasets.
files_read() {
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 strace -f -e trace=open,openat -o trace "$@" >/dev/null
	grep -oP "$PWD/\K[^\"]*\.csv" trace | sort -u || true
}

# Only one write in many tidies the cache.
tidy_cache() {
	printf 1 >single
	for _ in {1..100}; do dsver save "$ROOT/single" single --if-changed >/dev/null 2>&1; done
}

@test "a folder that is moved keeps its baseline and its hashes, whatever takes its place" {
	tree w a.csv=1 b.csv=2
	[[ $(stat -c %W w) != 0 ]] || skip "no birth times here"
	sleep 0.1
	dsver save "$DS" w
	mv w moved
	tree other a.csv=3
	dsver save "$DS" other
	dsver load "$DS" w
	touch -d '100 days ago' "$HOME"/.cache/dsver/*
	tidy_cache
	silent dsver status "$DS" moved
	silent files_read dsver status "$DS" moved
}

@test "the notes of a directory that has gone are dropped within weeks" {
	tree w a=1
	dsver save "$DS" w
	rm -r w
	notes=("$HOME"/.cache/dsver/*)
	for _ in 1 2 3; do [[ ! $(find "${notes[@]}" -mtime -1 2>/dev/null) ]] || tidy_cache; done
	for note in "${notes[@]}"; do [[ ! -e $note ]] || touch -r "$note" -d '-31 days' "$note"; done
	for _ in 1 2 3; do [[ ! $(ls "${notes[@]}" 2>/dev/null) ]] || tidy_cache; done
	same "$(ls "${notes[@]}" 2>/dev/null)" ""
}
