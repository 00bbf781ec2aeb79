#!/usr/bin/env bats
# load --salvage and the folder that it leaves, and loads through another host.
load ../../helper

# rot FILE OFFSET: keeps the sound file as ./sound.
rot() {
	cp -f "$1" sound && chmod u+w "$1"
	printf rotten | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

largest() { find "$DS" -type f -printf '%s %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-; }

files_in() { (cd "$1" && find . -type f ! -name '.dsver-*' | sort | xargs); }

source_tree() {
	tree src a=1 z/z=2
	head -c 900000 /dev/urandom >src/big
}

@test "a salvage gets the sound files out, and its folder is completed after a repair" {
	source_tree
	for DS in "$ROOT"/{plain,shared,packed}; do
		version=$(dsver save "$DS" src --layout "${DS##*/}")
		same "$(dsver load "$DS" out --salvage --json | jq -c .lost)" "[]"
		diff -r src out
		rm -r out
		rot "$(largest)" 450000
		run -6 --separate-stderr dsver load "$DS" out --salvage
		same "$output" "$version"
		contains "$stderr" "lost: big"
		same "$(files_in out)" "./a ./z/z"
		contains "$(ls "$DS/.dsver/_claims")" damaged-
		refused 6 "load --salvage" dsver load "$DS" other
		refused 4 "was salvaged" dsver save "$DS" out
		XDG_CACHE_HOME=$PWD/another refused 4 "was salvaged" dsver save "$DS" out
		contains "$(dsver status "$DS" out 2>&1)" "was salvaged"
		run -6 dsver load "$DS" out --update
		dsver load "$DS" out --update --include a
		refused 4 "cannot save" dsver save "$DS" out
		cp sound "$(largest)"
		dsver load "$DS" out --update
		diff -r src out
		rm -r out
	done
}

@test "a salvage goes on past a lost page or pack, and accounts for every file" {
	mkdir src && seq 300 | split -l 1 -a 3 - src/
	dsver save "$DS" src --layout packed
	page=$(find "$DS/.dsver/_objects" -type f ! -name '*.pack' | head -n 1)
	mv "$page" page
	run -6 --separate-stderr dsver load "$DS" out --salvage --json
	contains "$stderr" "lost, with their names"
	same $(($(jq '.lost[0].files' <<<"$output") + $(files_in out | wc -w))) 300
	mv page "$page" && dsver load "$DS" out --update
	diff -r src out

	find "$DS/.dsver/_objects" -name '*.pack' >first
	tree src new=1 && dsver save "$DS" src
	xargs rm -f <first
	run -6 --separate-stderr dsver load "$DS" rest --salvage --json
	same "$(jq '.lost | length' <<<"$output") $(files_in rest)" "300 ./new"
	refused 6 "all of the files" dsver load "$DS" none --salvage --exclude new
	test ! -e none
}

@test "a salvage fills the current directory, reads an archive, and replaces nothing" {
	source_tree
	version=$(dsver save "$DS" src)
	put newer
	dsver prune "$DS" --keep-last 1 --archive
	rot "$(largest)" 450000
	mkdir out && cd out
	run -6 dsver load "$DS" . --version "$version" --salvage
	same "$(cat a)" 1
	test ! -e big -a -e .dsver-unfinished
	cd ..
	refused 4 "not empty" dsver load "$DS" src --version "$version" --salvage
	refused 2 "replaces nothing" dsver load "$DS" src --salvage --force
	rm out/.dsver-unfinished && dsver save "$DS-rescued" out
}

# carry_through COMMAND: stands in for ssh, and pipes what the host says through the command.
carry_through() {
	lines '#!/bin/bash' "bash -c \"\${!#}\" | $1" >carrier
	chmod +x carrier
	export DSVER_SSH=$PWD/carrier DSVER_REMOTE=$BUILD/dsver
}

@test "a load through a host goes on within a file after a cut, and salvages" {
	mkdir src && head -c 10M /dev/urandom >src/big && tree src a=1 z=2
	version=$(dsver save "$DS" src)
	carry_through 'stdbuf -o0 head -c 8M'
	refused 7 "running the command again goes on" dsver load --via edge "$DS" out
	carry_through 'tee carried'
	dsver load --via edge "$DS" out
	diff -r src out
	at_most "$(stat -c %s carried)" 3000000

	rm -f "$DS/$version/data/big"
	run -6 --separate-stderr dsver load --via edge "$DS" rest --salvage --json
	same "$(jq -r '.lost[].path' <<<"$output") $(files_in rest)" "big ./a ./z"
}
