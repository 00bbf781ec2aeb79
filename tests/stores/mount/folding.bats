#!/usr/bin/env bats
# A file system that ignores case.
load ../../helper

setup() {
	standard_setup
	stick=$ROOT/folding
	mkdir -p "$stick"
}

@test "two names that are one there fail a load, and leave nothing" {
	for pair in 'A.JPG=1 a.jpg=2' 'Dir/x=1 dir/y=2' 'd/e/F=1 d/e/f=1'; do
		rm -rf src
		# shellcheck disable=SC2086
		tree src other=0 $pair
		dsver save ds src
		refused 1 "ignores case" dsver load ds "$stick/out"
		silent ls -A "$stick"
	done
	dsver load ds "$stick/out" --include d/e/F
	same "$(<"$stick/out/d/e/F")" 1
}

@test "they fail a save, an append and an unpacking too" {
	DS=$stick/data
	tree src A.JPG=1 a.jpg=2
	tar -cf src.tar -C src .
	first=$(put 1 --to A.JPG)
	refused 1 "ignores case" dsver save "$DS" src
	refused 1 "ignores case" dsver save "$DS" src.tar --unpack
	refused 1 "ignores case" dsver save "$DS" src/a.jpg --append
	same "$(dsver list-versions "$DS") $(contents)" "$first A.JPG=1"
}

@test "a tag does not move or delete the one that differs by case" {
	DS=$stick/data
	first=$(put 1 --tag prod)
	put 2
	refused 4 "takes for Prod" dsver tag "$DS" Prod --force
	refused 4 "takes for Prod" dsver tag "$DS" Prod --delete
	same "$(dsver tag "$DS")" prod$'\t'"$first"
}
