#!/usr/bin/env bats
# A lifecycle rule has moved a dataset's objects to Glacier, where they keep their size and ETag.
# shellcheck disable=SC2154  # bats sets stderr
load common

# fill COUNT [SIZE]: a folder of so many files, which do not compress.
fill() {
	mkdir in
	head -c $(($1 * ${2-20000})) /dev/urandom | split -b "${2-20000}" - in/
}

# freeze [OPTION...]: moves the data, and spares the pages and the small objects, as a rule does.
freeze() {
	local names prefix=${DS#s3://test/}/.dsver/_objects/
	names=$(s3_request "$MINIO/test?list-type=2&prefix=${prefix//\//%2F}" |
		sed 's/<Contents>/\n/g' | sed -nE 's|^<Key>([^<]*)<.*<Size>[0-9]{5,}<.*|\1|p' |
		grep -v 'page$' | paste -sd'|')
	contains "$names" _objects/
	start_proxy --fault "cold=($names)$" "$@"
}

# outlives_the_cold LAYOUT COUNT [SIZE OPTION...]
outlives_the_cold() {
	fill "${@:2:2}"
	local old new
	old=$(dsver save "$DS" in --layout "$1")
	freeze "${@:4}"
	refused 5 InvalidObjectState dsver load "$DS" frozen
	refused 5 InvalidObjectState dsver restore "$DS" --version "$old"
	same "$(dsver resolve "$DS")" "$old"
	new=$(dsver save "$DS" in)
	dsver load "$DS" out --version "$new"
	diff -r in out
}

@test "a few cold objects are neither shared nor restored" { outlives_the_cold shared 2; }

@test "cold objects that are found by a listing are neither shared nor restored" {
	outlives_the_cold shared 40
}

@test "cold packs are neither shared nor restored" { outlives_the_cold packed 2; }

@test "objects in an archive tier that no listing shows are neither shared nor restored" {
	outlives_the_cold shared 40 140000 --fault tiered=1
}
