#!/usr/bin/env bats
# The notes of progress of a shared save, where files have permissions and a power cut can hurt them.
load ../../helper

setup() {
	standard_setup
	mkdir data
	for n in {1..6}; do head -c 750000 /dev/urandom >"data/$n.bin"; done
}

killed() {
	run env AT=_manifests/ THEN=die dsver-stepped "$@"
	same "$status" 137
}

objects() { find "$DS/.dsver/_objects" -name "*$1" "${@:2}" | sort; }

holds_data() { dsver load "$DS" loaded && diff -r data loaded; }

@test "a note is as private as its files, and a file that has become private is stored anew" {
	chmod 600 data/*
	killed save "$DS" data --layout shared
	same "$(objects .in-progress -printf '%m\n' | uniq)" 400
	DS=$ROOT/other
	chmod 644 data/*
	killed save "$DS" data --layout shared
	chmod 600 data/*
	dsver save "$DS" data --layout shared
	dsver prune "$DS" --leftovers
	same "$(objects .bin -printf '%m\n' | uniq)$(objects .in-progress)" 400
}

@test "an object that has lost its bytes, but not its size or time, is stored anew" {
	killed save "$DS" data --layout shared
	for object in $(objects .bin); do
		touch -r "$object" time && chmod u+w "$object"
		dd if=/dev/zero of="$object" bs=1k count=1 conv=notrunc status=none
		touch -r time "$object"
	done
	dsver save "$DS" data --layout shared
	holds_data
}

@test "the members of a tar stream are named again, and its links follow them" {
	ln data/1.bin data/7.bin
	tar -C data --sort=name -cf data.tar .
	killed save "$DS" - --unpack --layout shared <data.tar
	left=$(objects .bin)
	dsver save "$DS" - --unpack --layout shared <data.tar
	dsver prune "$DS" --leftovers
	at_most 6 "$(objects .bin | comm -12 - <(echo "$left") | wc -l)"
	holds_data
}
