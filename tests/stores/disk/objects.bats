#!/usr/bin/env bats
# Objects on local disk: hard links, permissions, and records that were made to mislead.
load ../../helper

# forge HEADER ENTRY...: a manifest of the shared layout, with a checksum that matches.
forge() {
	lines "${@:2}" >entries
	mkdir -p "$DS/.dsver/_manifests" "$DS/.dsver/_objects" "$DS/$(on 1)/data"
	touch "$DS/$(on 1)/data/USE-DSVER-LOAD.gz"
	jq -nc --arg sum "$(xxh128sum <entries | cut -c 1-32)" --argjson count $(($# - 1)) \
		"{format: 2, type: \"manifest\", layout: \"shared\", kind: \"tree\", entries: \$count, xxh128: \$sum} + $1" |
		cat - entries >"$DS/.dsver/_manifests/$(on 1).jsonl"
}

# forge_page: a manifest that names standard input as its one page.
forge_page() {
	mkdir -p "$DS/.dsver/_objects"
	cat >"$DS/.dsver/_objects/t.0.page"
	forge '{paged: true}' "$(jq -nc --arg sum "$(xxh128sum <"$DS/.dsver/_objects/t.0.page" | cut -c 1-32)" \
		--argjson size "$(wc -c <"$DS/.dsver/_objects/t.0.page")" \
		'{first: "a", at: "t.0.page", size: $size, xxh128: $sum, entries: 1, files: 1, bytes: 6}')"
}

page_of() { lines '{"format":2,"type":"page","entries":1}' "$1" >text && zstd -qc text; }

@test "no manifest or page leads a reader or the collector out of _objects" {
	plant "$ROOT/secret" secret
	for at in ../../../secret "$ROOT/secret" a/../../../../secret ""; do
		forge {} '{"path":"a","size":6,"at":"'"$at"'"}'
		refused 6 "does not describe a file" dsver load "$DS" out
		forge '{paged: true}' '{"first":"a","at":"'"$at"'","size":6,"xxh128":"6bba86c7e069f56d5a10b435f1c8e49c","entries":1}'
		refused 6 "does not describe a page" dsver load "$DS" out
		page_of '{"path":"a","size":6,"at":"'"$at"'"}' | forge_page
		refused 6 "does not describe a file" dsver load "$DS" out
		refused 6 "does not describe a file" dsver prune "$DS" --leftovers
	done
	page_of '{"path":"a","size":6,"at":"t.1"}' | forge_page
	plant "$DS/.dsver/_objects/t.1" honest
	ln -s "$ROOT" "$DS/.dsver/_objects/link" && ln -s "$ROOT/secret" "$DS/.dsver/_objects/t.2"
	dsver prune "$DS" --leftovers
	same "$(contents) $(<"$ROOT/secret")" "a=honest secret"
}

@test "a page that unpacks past the limit, or is not what its manifest says, is damage" {
	head -c 20000000 /dev/zero >zeros
	zstd -qc zeros | forge_page
	refused 6 "up to 16 MiB" dsver load "$DS" out
	page_of '{"path":"b","size":6,"at":"t.1"}' | forge_page
	refused 6 "not what the manifest says" dsver load "$DS" out
}

@test "objects that a copy of the dataset may be using too are not collected" {
	put old --layout shared
	mv "$DS/.dsver/_objects" elsewhere && ln -s "$PWD/elsewhere" "$DS/.dsver/_objects"
	cp -a "$ROOT" twin
	put new
	contains "$(dsver prune "$DS" --keep-last 1 2>&1)" "symbolic link"
	same "$(dsver load twin/data -)" old
}

@test "hard links count once, and a dry run knows that a linked file stays" {
	mkdir in && head -c 100000 /dev/urandom >in/same
	first=$(dsver save "$DS" in)
	dsver save "$DS" in
	same "$(dsver du "$DS" -l --json | jq -c '[.stored, .versions[].exclusive] | map(. / 10000 | floor)')" '[10,0,0]'
	at_most "$(dsver prune "$DS" --keep-last 1 --dry-run --json | jq '.frees // empty')" 1000
	contains "$(dsver prune "$DS" --version "$first" 2>&1)" "other versions keep 97.7 KiB"
	dsver save "$DS" in --rewrite
	same "$(dsver du "$DS" --json | jq '.stored / 10000 | floor')" 20
}

@test "objects and pages are as private as their source, and empty directories are collected" {
	umask 022
	mkdir -p in/closed && touch in/closed/{1..20} && echo open >in/open && chmod 700 in/closed
	dsver save "$DS" in --layout shared
	same "$(find "$DS/.dsver/_objects" -type f -perm /044 -exec cat {} +)" open
	same "$(stat -c %a "$DS/.dsver/_objects/closed")" 700
	put new
	dsver prune "$DS" --keep-last 1
	test ! -e "$DS/.dsver/_objects/closed"
}

@test "a dataset that was emptied in a folder of its own name can be saved to again" {
	DS=data/team/data
	dsver prune "$DS" --version "$(put first)" --force && mkdir -p "$DS"
	put again
	same "$(dsver load "$DS" -)" again
}

@test "no extent makes a reader leave _objects, or take more than a file's size" {
	head -c 100000000 /dev/zero | zstd -q >bomb
	for at in "../t.0.pack 0 9 6" "t.0.pack 0 9" "t.0.pack 0 9 5" "t.0.pack 0 99999999999 6" \
		"t.0.pack 0 $(wc -c <bomb) 6" "t.0.pack 0 9 6 t.0.pack 0 $(wc -c <bomb)" "t.0.list 0 $(wc -c <bomb) 6"; do
		forge '{layout: "packed"}' '{"path":"a","size":6,"at":"'"$at"'"}'
		cp bomb "$DS/.dsver/_objects/t.0.pack" && cp bomb "$DS/.dsver/_objects/t.0.list"
		refused 6 "$(on 1)" dsver load "$DS" out
	done
}

@test "a private file shares no pack and no chunk with one that others may read" {
	umask 022
	mkdir in && echo secret-secret >in/closed && echo open >in/open && chmod 600 in/closed
	dsver save "$DS" in --layout packed
	same "$(find "$DS/.dsver/_objects" -name '*.pack' -perm /044 -exec zstd -dc {} +)" open
	chmod 644 in/closed
	dsver save "$DS" in
	dsver prune "$DS" --keep-last 1
	silent find "$DS/.dsver/_objects" -type f ! -perm /044
}

recover() {
	manual_text dsver-layouts.7 "Getting the data out" >recover.sh
	PATH=${PATH//$BUILD/} sh recover.sh "$DS" "$(dsver resolve "$DS")" "$1"
}

@test "the manual's script recovers a version with deltas, pages and lists, and a shared one" {
	mkdir -p in/empty "in/it's a"$'\n'"dir" && touch in/nothing && rows 0 >in/dump
	for n in {1..20}; do echo "$n" >"in/it's a"$'\n'"dir/$n"; done
	chmod +x in/dump
	dsver save "$DS" in --layout packed
	rows 1 >in/dump
	version=$(dsver save "$DS" in)
	jq -r '.at // empty' "$DS/.dsver/_manifests/$version.jsonl" | (cd "$DS/.dsver/_objects" && xargs zstd -dc) |
		grep -E '[0-9]+ [0-9]+ [0-9]+ [0-9a-f.]+pack'
	recover packed
	diff -r in packed && test -x packed/dump
	dsver save "$DS" in --layout shared
	recover shared
	diff -r in shared
	DS=$PWD/listed && cp -r --no-preserve=mode "$PROJECT/tests/format-2/listed" .
	recover file
	dsver load "$DS" - | cmp - file
}

@test "erasing as the manual says leaves nothing of a version in any pack or anchor" {
	DS=lake/users
	unpacked() { find lake -type f \( -name '*.pack' -o -name '*.zst' \) -exec zstd -dcq {} \; 2>/dev/null; }
	version=$({ rows 0 && echo top-secret; } | dsver save "$DS" - --layout packed)
	kept=$(rows 1 | dsver save "$DS" -)
	rows 2 | dsver save "$DS" -
	dsver prune "$DS" --version "$version"
	same "$(unpacked | grep -ac top-secret)" 1
	manual_text dsver-recipes.7 "Erasing from a packed" | bash -e
	same "$(unpacked | grep -ac top-secret)" 0
	dsver load "$DS" - --version "$kept" | cmp - <(rows 1)
	dsver load "$DS" - | cmp - <(rows 2)
}

flip() { printf XXXX | dd of="$1" bs=1 seek=500 conv=notrunc status=none; }

largest_object() { find "$DS/.dsver/_objects" -type f -printf '%s %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-; }

@test "a save that can tell of damage does not take it on" {
	mkdir src && seq 100000 >src/big && sleep 0.1
	for DS in "$ROOT"/{shared,packed}/{if-changed,checksum}; do
		dsver save "$DS" src --layout "$(basename "${DS%/*}")"
		object=$(largest_object)
		touch -r "$object" time && chmod u+w "$object" && flip "$object" && touch -r time "$object"
		dsver save "$DS" src "--${DS##*/}"
		dsver verify "$DS"
	done
	DS=$ROOT/restored
	dsver save "$DS" src --layout packed
	sleep 0.02 && chmod u+w "$(largest_object)" && flip "$(largest_object)" && sleep 0.02
	refused 6 "is damaged" dsver restore "$DS" --version latest
	dsver save "$DS" src
	dsver verify "$DS"
}

@test "what is restored from a version that was closed, or appended to it, stays private" {
	tree src day=1/a=1
	tree more day=2/b=2
	for DS in "$ROOT"/{shared,packed}/{restore,save}; do
		chmod 700 "$DS/$(dsver save "$DS" src --layout "$(basename "${DS%/*}")")"
		if [[ $DS == *save ]]; then dsver save "$DS" more --append; else dsver restore "$DS" --version latest; fi
		rm -rf out && dsver load "$DS" out
		same "$(stat -c %a out/day=1/a)" 600
	done
}

@test "damage fails the script in the manual, and du says what it can" {
	mkdir src && seq 40 | xargs -I {} sh -c 'echo {} >src/{}'
	plain=$(dsver save "$DS" src)
	lost=$(dsver save "$DS" src --layout shared)
	refused 1 "stands in for" dsver save other "$DS/$lost/data"
	version=$(dsver save "$DS" src --rewrite)
	same "$(dsver prune "$DS" --keep-last 1 --dry-run --json | jq .path | uniq)" null
	rm -rf "${DS:?}/$lost"
	contains "$(dsver du "$DS" 2>&1)" "held by versions that are not listed"
	rm -f "$DS/.dsver/_objects/$(jq -r 'select(.first).at' "$DS/.dsver/_manifests/$version.jsonl" | head -n 1)"
	manual_text dsver-layouts.7 "Getting the data out" >recover
	run ! sh recover "$DS" "$version" out
	run ! sh recover "$DS" "$plain" out
	run --separate-stderr -6 dsver du "$DS"
	contains "$stderr" "verify --all"
	((${output%%$'\t'*} > 0))
}
