#!/usr/bin/env bats
# What a user of release 2.0 has beside a dataset: a mirror, a lock file, loaded folders, and the
# cache's notes of those. All lay in /tmp/lake, so setup() corrects what depends on the place.
load ../../helper

xxh128() { xxh128sum | cut -c 1-32; }
bytes() { printf %b "$(sed 's/../\\x&/g')"; }

# remember FOLDER TOPIC: puts the note on standard input into the cache, as 2.0 named and ended it.
remember() {
	local note
	note=$HOME/.cache/dsver/$(printf '\1\0\0\0%s\0%s\0' "$PWD/$1" "$2" | xxh128)
	head -c -16 | LC_ALL=C sed "s|/tmp/lake|$PWD|g" >body
	{ cat body && xxh128 <body | bytes; } >"$note"
	chmod 600 "$note"
}

# with_identity FOLDER: its note of files, with the sum of its inode and birth time after the token.
with_identity() {
	local inode birth before=$((${#1} + 28))
	read -r inode birth < <(stat -c '%i %.9W' "$1")
	head -c $before "notes/$1.files"
	printf %016x $((inode + 10#${birth/[.,]/})) | fold -w 2 | grep '' | tac | tr -d '\n' | bytes
	tail -c +$((before + 9)) "notes/$1.files"
}

setup() {
	standard_setup
	cd -P . && cp -r --no-preserve=mode "$PROJECT"/tests/release-2/* .
	DS=$PWD/source
}

loaded_by_2() {
	mkdir -p "$HOME/.cache/dsver"
	remember "$1" "last load" <"notes/$1.last-load"
	with_identity "$1" | remember "$1" "$DS"
}

@test "release 2.0: a mirror goes on, and what it has pruned stays out" {
	touch -d 2026-02-04 source/.dsver/_manifests/*
	mv mirror/.dsver/_mirror.* "mirror/.dsver/_mirror.$(printf %s "$DS" | xxh128)"
	version=$(put new)
	same "$(dsver copy "$DS" mirror --all 2>&1)" "$version"
	silent dsver verify mirror --all
}

@test "release 2.0: a lock file is pulled into its folder, and written alike" {
	loaded_by_2 pinned
	dsver pull
	dsver pin --update
	cmp dsver.lock "$PROJECT/tests/release-2/dsver.lock"
	dsver tag "$DS" prod --force
	dsver pin --update
	dsver pull
	same "$(<pinned/a)" 3
}

@test "release 2.0: a folder still stands for the version and the part that were loaded" {
	loaded_by_2 work
	loaded_by_2 part
	echo mine >work/b
	same "$(dsver status "$DS" work)" $'M\tb'
	refused 4 "it is from version 2026-02-02" dsver save "$DS" work
	dsver load "$DS" work --update
	dsver save "$DS" work
	dsver load "$DS" part --update
	same "$(ls part) $(<part/a)" "a 3"
	echo 4 >part/a
	dsver save "$DS" part
	same "$(contents)" "$(lines a=4 b=mine c=c)"
}
