#!/usr/bin/env bats
# What the first release stored must open in every later one. It was checked out by git, so it has
# lost its times and its empty directories, as a dataset does that is copied.
load ../../helper

setup() {
	standard_setup
	cp -r "$PROJECT"/tests/format-1/* .
	DS=$PWD/table
}

@test "format 1: versions, tags and an archive open, and a fenced name stays hidden" {
	same "$(dsver list-versions "$DS")" "$(lines 2026-01-0{4,3,2}T00.00.00.000Z)"
	same "$(contents)" day=4/part=four
	same "$(contents --version latest~1)" day=3/part=three
	same "$(contents --version 2026-01-01)" "$(lines day=1/part=one day=2/part=two 'é.sh=#!/bin/sh')"
	same "$(dsver load "$DS" out --version prod --json | jq -c '[.message, .meta, .files, .bytes]')" \
		'["second: \"é\"",{"source":"test"},3,18]'
	test -x out/é.sh
	test -d out/empty
	same "$(cat out/day=2/part) $(dsver load note.txt -)" "TWO text"
	dsver verify "$DS" --all
}

@test "format 1: a finished job gives its version, and an open one can be carried on" {
	jobs=("$DS"/.dsver/_jobs/*)
	same "$(dsver commit "${jobs[0]}/staged-table")" 2026-01-04T00.00.00.000Z
	job=$(dsver jobs "$DS" | cut -f 1)
	same "$(echo again | dsver save "$job" - --task 5)" lost
	dsver commit "$job" --append --expect-tasks 1
	same "$(contents)" "$(lines day={4/part=four,5/part=five,6/part=six})"
}

@test "the manual's example is what dsver writes" {
	mkdir -p src/empty
	echo hello >src/a.txt
	version=$(DSVER_AUTHOR=etl@host dsver save new src -m first)
	same "$(jq -c 'del(.token, .stamp)' "new/.dsver/_manifests/$version.jsonl")" \
		"$(sed -n '/^{"format"/,/^.Ed/p' "$PROJECT/man/dsver-format.5" | sed '$d' | jq -c 'del(.token)')"
}

@test "format 2: shared and packed versions open, with pages, deltas and lists, and can be built on" {
	cp -r --no-preserve=mode "$PROJECT"/tests/format-2/* .
	DS=$PWD/mixed
	same "$(dsver list-versions "$DS" --json | jq -r .layout)" "$(lines packed packed shared shared)"
	same "$(contents --version 2026-02-02 --include 'day=[12]')" "$(lines day=1/part.csv=one day=2/part.csv=2)"
	same "$(dsver load "$DS" - | tar -xO dump)" "$(seq 3000 | sed 's/^1500$/edited/')"
	same "$(dsver load listed - | xxh128sum)" "$(yes "$(seq 34000 34999)" | head -c 40000000 | xxh128sum)"
	dsver verify "$DS" --all
	dsver load "$DS" out
	before=$(stored_bytes)
	dsver save "$DS" out
	at_most "$(stored_bytes)" $((before + 1000))
	dsver prune "$DS" --keep-last 1
	dsver verify "$DS"
}
