#!/usr/bin/env bats
# Two people on one dataset: no save and no update undoes anybody's work.
load ../helper

# two_folders PATH=TEXT...: the first version, loaded into mine and yours.
two_folders() {
	tree src "$@"
	dsver save "$DS" src
	dsver load "$DS" mine && dsver load "$DS" yours
}

@test "a stale save exits 4 and stores nothing, and its hint keeps the work of both" {
	two_folders a=1 b=1 c=1
	tree yours b=2 && dsver save "$DS" yours
	tree mine a=2 && mv mine/c mine/d
	before=$(stored)
	refused 4 "load --update" dsver save "$DS" mine
	refused 4 "load --update" dsver save "$DS" mine --if-changed --dry-run
	same "$(stored)" "$before"
	dsver load "$DS" mine --update
	dsver save "$DS" mine
	same "$(contents)" "$(lines a=2 b=2 d=1)"
	refused 4 --force dsver save "$DS" yours
	dsver save "$DS" yours --force
	same "$(contents)" "$(lines a=1 b=2 c=1)"
}

@test "one file is stale too, but not for the versions that its load passed over" {
	first=$(put 1)
	put 2
	dsver load "$DS" old --version "$first" && dsver load "$DS" new
	echo edit >>old && dsver save "$DS" old
	echo edit >>new
	refused 4 "would undo" dsver save "$DS" new
}

@test "a nightly save goes on after a rollback, an append or a snapshot, and stops at an edit" {
	tree nightly day=1/a=1 && tree other day=1/a=2
	dsver save "$DS" nightly
	for meanwhile in "dsver restore $DS --version latest" "put x --append --to day=2/b" "dsver save $DS other"; do
		$meanwhile && dsver save "$DS" nightly
	done
	dsver load "$DS" mine && tree mine day=1/a=fixed && dsver save "$DS" mine
	put x --append --to day=2/b
	refused 4 "would undo" dsver save "$DS" nightly
	dsver restore "$DS" --version latest~2
	dsver save "$DS" nightly
}

@test "of two edits that race, one is saved and the other is refused" {
	two_folders a=1
	tree mine mine=1 && tree yours yours=1
	dsver save "$DS" mine 3>&- &
	status=0
	dsver save "$DS" yours || status=$?
	exits $((4 - status)) $!
}

@test "an overwrite is stale only for the partitions that have changed" {
	two_folders day=1/a=1 day=2/b=1
	tree yours day=2/b=2 && dsver save "$DS" yours/day=2 --to day=2 --overwrite-partitions
	for text in 2 3; do
		tree mine "day=1/a=$text" && dsver save "$DS" mine/day=1 --to day=1 --overwrite-partitions
	done
	silent dsver status "$DS" mine
	refused 4 day=2/b dsver save "$DS" mine --overwrite-partitions
	refused 4 "would undo" dsver save "$DS" mine
	same "$(contents)" "$(lines day=1/a=3 day=2/b=2)"
}

@test "a save of a part keeps the rest, with another cache and after a move too" {
	tree src cat/a=1 cat/b=2 dog/c=3 labels=4
	dsver save "$DS" src
	dsver load "$DS" part --include cat
	tree part cat/a=x notes=5 && rm part/cat/b
	changes=$(lines $'M\tcat/a' $'D\tcat/b' $'A\tnotes')
	same "$(dsver status "$DS" part)" "$changes"
	same "$(dsver save "$DS" part --dry-run --files)" "$changes"
	dsver save "$DS" part --if-current
	same "$(contents)" "$(lines cat/a=x dog/c=3 labels=4 notes=5)"
	rm part/notes && tree part labels=mine
	refused 4 "never loaded" dsver save "$DS" part
	rm part/labels && dsver save "$DS" part
	mv part moved && tree moved cat/a=y
	XDG_CACHE_HOME=$PWD/other-cache dsver save "$DS" moved
	same "$(contents)" "$(lines cat/a=y dog/c=3 labels=4)"
	silent dsver status "$DS" moved
}

@test "--to a partition drops no other partition without --force" {
	tree src day=1/a=1 day=2/b=2
	dsver save "$DS" src
	refused 4 "such as day=1" put 3 --to day=3/c
	refused 4 "such as day=1" dsver save "$DS" src/day=2 --to day=2
	put 3 --to day=3/c --force
	put 4 --to day=3/d
	same "$(contents)" day=3/d=4
}

@test "no file of the version is dropped by being ignored, with or without a baseline" {
	tree src a=1 .dsverignore='*.log'
	dsver save "$DS" src && put r --append --to results.log
	dsver load "$DS" out && tree out new.log=1 a=2
	dsver save "$DS" out
	cp -r out copy && dsver save "$DS" copy
	same "$(contents)" "$(lines '.dsverignore=*.log' a=2 results.log=r)"
	dsver save "$DS" copy --exclude results.log
	same "$(contents)" "$(lines '.dsverignore=*.log' a=2)"
}

@test "an update keeps deletions and renames, and stops where the version has changed that file" {
	two_folders a=1 b=1 c=1
	rm mine/a && mv mine/b mine/moved
	tree yours c=2 && dsver save "$DS" yours
	dsver load "$DS" mine --update
	same "$(cd mine && grep '' ./*)" "$(lines ./c:2 ./moved:1)"
	tree yours a=2 && dsver save "$DS" yours
	refused 4 "changes to a" dsver load "$DS" mine --update
	same "$(dsver load "$DS" mine --update --force --dry-run)" "$(lines $'A\ta' $'A\tb')"
	test ! -e mine/a
	dsver load "$DS" mine --update --force
	same "$(diff -rq yours mine)" "Only in mine: moved"
}

@test "an update destroys no bytes that only a pruned version had" {
	two_folders a=1 b=2
	mv src/b src/renamed && tree src a=new && dsver save "$DS" src
	dsver prune "$DS" --keep-last 1
	refused 4 "the only copy of a"$'\n' dsver load "$DS" mine --update
	dsver load "$DS" mine --update --force
	diff -r src mine
}

@test "an update of a part leaves a whole folder whole, and stale until the rest follows" {
	two_folders a/x=1 b/x=1
	tree yours a/x=2 b/x=2 && dsver save "$DS" yours
	dsver load "$DS" mine --update --include a
	tree mine b/new=1
	same "$(<mine/a/x) $(<mine/b/x) $(dsver status "$DS" mine)" $'2 1 A\tb/new'
	refused 4 "would undo" dsver save "$DS" mine
	dsver load "$DS" mine --update
	same "$(diff -rq yours mine)" "Only in mine/b: new"
}
