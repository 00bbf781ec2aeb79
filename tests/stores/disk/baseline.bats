#!/usr/bin/env bats
# What a folder stands for, whatever happens to it or to the cache, and what is never its data.
load ../../helper

elsewhere() { XDG_CACHE_HOME=$PWD/other-cache "$@"; }

@test "a folder that another cache has updated is known for what it holds" {
	tree src x=1
	first=$(dsver save "$DS" src)
	dsver load "$DS" out
	tree src x=2 new=3 && dsver save "$DS" src
	elsewhere dsver load "$DS" out --update
	silent dsver status "$DS" out
	dsver load "$DS" out --update --version "$first"
	same "$(cd out && grep -r '')" x:1
}

@test "a pull trusts no cache where the folder can carry no card" {
	drop_card() { python3 -c 'import os; os.removexattr("out", "user.dsver")'; }
	tree src x=1 gone=1
	dsver save "$DS" src && dsver pin "$DS" out && dsver pull && cp dsver.lock first.lock
	rm src/gone && tree src x=2 new=3 && dsver save "$DS" src
	dsver pin --update && elsewhere dsver pull
	drop_card && cp first.lock dsver.lock && tree out notes=mine
	dsver pull
	same "$(cd out && grep -r '' | sort)" "$(lines gone:1 notes:mine x:1)"
}

@test "a half-updated folder is saved nowhere: not above, not below, and with no cache" {
	tree src d/a=1 d/b=1
	dsver save "$DS" src && dsver load "$DS" top/out
	tree src d/a=2 d/b=2 && dsver save "$DS" src
	for ((step = 1; $(<top/out/d/a) == 1; step++)); do
		DIE_AT_STEP=$step dsver-stepped load "$DS" top/out --update || true
	done
	for source in top top/out top/out/d top/out/d/a; do
		refused 4 "cut short" elsewhere dsver save "$ROOT/other" "$source"
	done
	elsewhere dsver load "$DS" top/out --update
	diff -r src top/out
	dsver save "$ROOT/other" top
}

@test "dsver's scratch files are no data, at any depth" {
	tree src a=1 d/b=2 {,d/}.dsver-{update,load-0123,kept-0123}/x=3
	dsver save "$DS" src
	same "$(contents)" "$(lines a=1 d/b=2)"
	silent dsver status "$DS" src
}

@test "a pin is followed from a tree to a file and back, and --force deletes nothing of the user's" {
	file=$(put 1)
	tree src part=2 .dsverignore='*.key'
	folder=$(dsver save "$DS" src)
	for version in "$folder" "$file" "$folder"; do
		dsver pin "$DS" data --version "$version" && dsver pull
		silent dsver status
	done
	tree data notes=mine a.key=secret
	dsver pin "$DS" data --version "$file"
	refused 4 "a.key, notes" dsver pull
	contains "$(dsver pull --force 2>&1)" "a.key, notes"
	same "$(<data) $(cat .dsver-kept-*/data/{notes,a.key})" "1 minesecret"
}

@test "an update takes the bytes of a renamed file from the folder" {
	tree src old/a=bytes
	dsver save "$DS" src && dsver load "$DS" out
	mv src/old src/new
	rm -f "$DS/$(dsver save "$DS" src)/data/new/a"
	dsver load "$DS" out --update
	diff -r src out
}

@test "a load into a directory protects an edit, and its dry run says what it would do" {
	put 1 && dsver load "$DS" && echo edit >>data
	refused 4 "no version has" dsver load "$DS" .
	refused 4 "no version has" dsver load "$DS" . --dry-run
	same "$(dsver load "$DS" . --force --dry-run)" $'M\tdata'
	tree src a=1 && dsver save "$DS" src
	for how in "" --update; do same "$(dsver load "$DS" new/out --dry-run $how)" $'A\ta'; done
	same "$(<data) $(ls)" "1edit $(lines data src)"
}

@test "after an append, status shows what a save of the folder would drop" {
	tree src day=1/a=1 && dsver save "$DS" src
	rm -r src/day=1 && tree src day=2/b=2 && dsver save "$DS" src --append
	same "$(dsver status "$DS" src)" $'D\tday=1/a'
	same "$(dsver save "$DS" src --dry-run --files --json)" '{"change":"removed","path":"day=1/a"}'
}

@test "--exclude holds back the changes of a loaded folder, as status shows" {
	tree src a=1 .env=1 && dsver save "$DS" src && dsver load "$DS" out
	tree out a=2 .env=secret
	same "$(dsver status "$DS" out --exclude .env)" $'M\ta'
	dsver save "$DS" out --exclude .env
	same "$(contents)" "$(lines .env=1 a=2)"
	same "$(dsver status "$DS" out)" $'M\t.env'
}

@test "a folder knows its dataset after that has moved, and in a mirror" {
	tree src a=1 b=1
	dsver save old/data src
	dsver load old/data part --include a && dsver load old/data whole
	dsver copy old/data mirror/data --all
	mv old new
	tree part a=2 && tree whole b=3
	same "$(dsver status new/data part)" $'M\ta'
	for DS in new/data mirror/data; do
		dsver save "$DS" part
		same "$(contents)" "$(lines a=2 b=1)"
		refused 4 "would undo" elsewhere dsver save "$DS" whole
	done
	dsver load new/data whole --update && dsver save whole
	same "$(DS=new/data contents)" "$(lines a=2 b=3)"
}

@test "another dataset with a version of the same name is not taken for the folder's own" {
	tree raw a=1 b=1 && tree clean a=2 b=2
	dsver save lake/raw raw --version "$(on 1)" && dsver save "$DS" clean --version "$(on 1)"
	dsver load lake/raw part --include a
	dsver save "$DS" part
	same "$(contents)" a=1
}

@test "a file that was loaded out of a tree does not replace the tree without --force" {
	tree src a=1 b=1
	dsver save "$DS" src && dsver load "$DS" a --file a
	printf 2 >a
	refused 4 --include dsver save "$DS" a
	refused 4 --include elsewhere dsver save "$DS" a --to a
	dsver save other a
	dsver load "$DS" part --include a && cp a part/a && dsver save part
	same "$(contents)" "$(lines a=2 b=1)"
	dsver save "$DS" a --force
	same "$(dsver load "$DS" -)" 2
}

@test "a folder whose version has been archived keeps its edits, with another cache too" {
	tree src a=1 b=2
	dsver save "$DS" src && dsver load "$DS" out
	rm src/b && dsver save "$DS" src && dsver prune "$DS" --keep-last 1 --archive
	tree out a=3
	same "$(elsewhere dsver status "$DS" out)" $'M\ta'
	elsewhere dsver load "$DS" out --update
	same "$(grep -r '' out)" out/a:3
}

@test "an --exclude of a dataset that is yet to be made has matched, and its records are no source" {
	tree project a=1 && cd project
	dsver save store/p . --exclude store 2>../errors
	silent cat ../errors
	refused 1 "records of a dataset" dsver save ../other store/p/.dsver
}

@test "an update removes a directory that it empties, though the rest of the version has files there" {
	tree src 0/a=1 1/b=2
	dsver save "$DS" src && dsver load "$DS" part --include 1
	tree part 0/new=3 && dsver save part
	dsver save "$DS" src --force
	dsver load "$DS" part --update
	same "$(ls part)" 1
}

@test "a part that joins a folder from an older version shows all that a save would undo" {
	tree src 0/a=1 1/b=1 && dsver save "$DS" src
	tree src 0/new=2 1/b=2 && dsver save "$DS" src
	dsver load "$DS" part --include 1
	dsver load "$DS" part --update --version latest~1 --include 0
	same "$(dsver status "$DS" part)" $'D\t0/new'
	dsver save part
	same "$(dsver diff "$DS")" $'D\t0/new'
}

@test "an overwrite that adds a partition leaves no change behind in it" {
	tree src day=0/a=1 day=1/b=2
	dsver save "$DS" src && dsver load "$DS" out
	rm -r src/day=1 && dsver save "$DS" src
	mv out/day=1/b out/day=1/c
	dsver save "$DS" out --overwrite-partitions
	silent dsver status "$DS" out
}

@test "an empty directory in a part is a change only if the rest of the version has nothing there" {
	tree src 0/a=1 1/b=2
	dsver save "$DS" src && dsver load "$DS" part --include 1
	mkdir part/0 part/2
	same "$(dsver status "$DS" part)" $'A\t2/'
	same "$(dsver save "$DS" part --dry-run --files 2>/dev/null)" $'A\t2/'
}

@test "another cache learns from one save where a loaded folder belongs" {
	tree origin a=1
	dsver save lake/own origin && dsver load lake/own mine
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/other
	tree mine a=2
	refused 2 "SOURCE is missing" dsver save mine
	dsver save lake/own mine
	tree mine a=3
	same "$(dsver save mine)" "$(dsver resolve lake/own)"
	same "$(dsver load lake/own - | tar -xO)" 3
}
