#!/usr/bin/env bats
# The layouts whose versions share objects: choosing one, collecting, measuring, and damage.
# bats file_tags=plain
load ../helper

objects() { stored "$DS/.dsver/_objects"; }

layouts() { dsver list-versions "$DS" --json | jq -r .layout | paste -sd ' '; }

# table DIR COUNT: so many files, ten to a partition. Over 16 need pages.
table() {
	mkdir -p "$1"/day={0..9}
	for ((n = 0; n < $2; n++)); do printf row%s "$n" >"$1/day=$((n / 10))/$n.csv"; done
	find "$1" -type d -empty -delete
}

@test "later versions inherit the layout, and a restore converts a dataset either way" {
	tree in day=1/a.csv=1 day=2/b.csv=2
	dsver save "$DS" in
	dsver restore "$DS" --version latest --layout shared
	put 3 --to day=3/c.csv --append
	kedro 2099-01-01T00.00.00.000Z
	dsver restore "$DS" --version latest~1
	dsver restore "$DS" --version latest --layout plain
	same "$(layouts)" "plain shared plain shared shared plain"
	same "$(stored "$(dsver resolve "$DS" --path)")" "$(lines day={1/a,2/b,3/c}.csv)"
	contains "$(dsver show "$DS" --version latest~1)" "layout    shared"
	dsver verify "$DS" --all
	refused 2 "plain, shared, packed or encrypted" put a --layout shard
	refused 2 "uses that name" dsver save "$ROOT/_objects" in --layout shared
}

@test "a first copy takes its source's layout, and an archive is whole in itself" {
	table in 40
	version=$(dsver save "$ROOT/source" in --layout shared)
	dsver copy "$ROOT/source" "$DS"
	same "$(layouts)" shared
	put new --layout plain
	dsver prune "$DS" --keep-last 1 --archive
	silent objects
	storetool get "$DS/.dsver/_archive/$version.tar.zst" | tar --zstd -x
	diff -r in "$version/data"
	same "$(jq -c '.format // .at // .layout // empty' ".dsver/_manifests/$version.jsonl")" 1
}

@test "a version stores only the files that changed, unless it is to be rewritten" {
	table in 5
	dsver save "$DS" in --layout shared
	printf new >in/day=0/3.csv
	dsver save "$DS" in
	tar -c -C in . | dsver save "$DS" - --unpack
	dsver restore "$DS" --version latest~2
	same "$(objects | wc -l)" 6
	dsver save "$DS" in --rewrite --if-changed
	same "$(objects | wc -l)" 11
	dsver prune "$DS" --keep-last 1
	same "$(objects | wc -l)" 5
	dsver load "$DS" out
	diff -r in out
}

@test "merges, diffs and patterns give the same over pages as over a plain list" {
	table in 100
	tree new day=3/x.csv=x day=77/y.csv=y _SUCCESS=
	for layout in plain shared packed; do
		DS=$ROOT/$layout/data
		dsver save "$DS" in --layout "$layout"
		dsver save "$DS" new --overwrite-partitions
		put z --to day=9/z.csv --append
		refused 4 "there already" put z --to day=5/55.csv --append
		refused 1 "partition keys" put z --to month=5/z.csv --append
		{ dsver diff "$DS" latest~2 && contents --include 'day=[37]*' && contents; } >"$layout"
		dsver save "$DS" new --partition day=3 --partition day=77 --json | jq -c '[.files, .kept]' >>"$layout"
	done
	objects | grep '\.page$'
	diff plain shared
	diff plain packed
}

@test "resolve --files names the data files where they lie, and --path says what to use" {
	tree in day=1/a.snappy.parquet=1 day=2/b.csv=2 _SUCCESS= day=2/.b.csv.crc=x
	version=$(dsver save "$DS" in)
	same "$(dsver resolve "$DS" --files)" "$(lines "$DS/$version"/data/day={1/a.snappy.parquet,2/b.csv})"
	same "$(dsver resolve "$DS" --files --json | jq -r .root)" "$DS/$version/data"
	dsver save "$DS" in --layout shared
	mapfile -t files < <(dsver resolve "$DS" --files)
	same "${#files[@]}:$(storetool get "${files[0]}")$(storetool get "${files[1]}")" 2:12
	[[ ${files[0]} == "$DS/.dsver/_objects/day=1/"*.snappy.parquet ]]
	same "$(dsver resolve "$DS" --files --include day=2 --json | jq -r '.root, .files[], .path')" \
		"$(lines "$DS/.dsver/_objects" "${files[1]}" null)"
	refused 1 "--files lists" dsver resolve "$DS" --path
	refused 2 "only with --files" dsver resolve "$DS" --include a
}

bytes_in() { stored "$1" | while read -r file; do storetool get "$1/$file"; done | wc -c; }

@test "du tells whose the bytes are, and a dry run what a prune then frees" {
	head -c 5000 /dev/urandom >common
	for day in 1 2 3; do
		mkdir -p in && cp common in && head -c "${day}0000" /dev/urandom >in/own
		dsver save "$DS" in --layout shared --version "$(on "$day")"
	done
	plant "$DS/.dsver/_objects/0123456789abcdef.0" orphan
	same "$(dsver du "$DS")" "$(bytes_in "$DS")"$'\t0\t6\tdata'
	same "$(dsver du "$DS" -l --json | jq -c '[.versions[] | .bytes, (.exclusive / 1000 | floor)]')" \
		'[35000,30,25000,20,15000,10]'
	same "$(dsver du -r "$ROOT" --json | jq -r .dataset)" "$DS"
	contains "$(dsver prune "$DS" --keep-last 1 --dry-run)" "collect 3 objects, 29.3 KiB"
	frees=$(dsver prune "$DS" --keep-last 1 --dry-run --json | jq -s 'map(.frees) | add')
	before=$(bytes_in "$DS")
	dsver prune "$DS" --keep-last 1
	same "$(bytes_in "$DS")" $((before - frees - 6))

	dsver save "$DS" in
	contains "$(dsver prune "$DS" --version "$(on 3)" 2>&1)" "other versions keep 34.2 KiB"
	put other
	dsver prune "$DS" --keep-last 1 --archive
	same "$(dsver du "$DS" --json | jq .archives)" "$(bytes_in "$DS/.dsver/_archive")"
}

@test "damage shows in every version that shares it, and a new save does not take it on" {
	tree in a=1111 b=2222 c=3333
	first=$(dsver save "$DS" in --layout shared)
	second=$(dsver save "$DS" in)
	sleep 0.01
	overwrite "$(dsver resolve "$DS" --files --include a)" XXXX
	storetool remove "$(dsver resolve "$DS" --files --include b)"
	refused 6 "which holds a" dsver load "$DS" out --include a
	run --separate-stderr dsver verify "$DS" --all
	same "$status:$output" "6:$(printf '%s\t%s/data/%s\n' changed "$second" a missing "$second" b changed "$first" a missing "$first" b)"
	dsver save "$DS" in --if-changed
	same "$(contents)" "$(lines a=1111 b=2222 c=3333)"
}

@test "nothing is collected while it cannot be known what some version needs" {
	table in 40
	version=$(dsver save "$DS" in --layout shared)
	put new
	plant "$DS/.dsver/_objects/0123456789abcdef.0"
	before=$(objects)
	manifest=$DS/.dsver/_manifests/$version.jsonl
	page=$DS/.dsver/_objects/$(objects | grep -m 1 '\.page$')
	storetool get "$manifest" >good-manifest
	storetool get "$page" >good-page

	overwrite "$page" damaged
	refused 6 "$page" dsver prune "$DS" --leftovers
	refused 6 "$page" dsver load "$DS" out --version "$version"
	storetool remove "$page" && storetool put "$page" <good-page
	overwrite "$manifest" "$(sed '2s/"first":"d/"first":"c/' good-manifest)"$'\n'
	refused 6 checksum dsver prune "$DS" --leftovers
	overwrite "$manifest" "$(sed 1s/shared/later/ good-manifest)"$'\n'
	refused 1 "layout 'later'" dsver prune "$DS" --leftovers
	storetool remove "$manifest"
	refused 6 "lost its manifest" dsver prune "$DS" --leftovers
	refused 6 "lost its manifest" dsver load "$DS" out --version "$version"
	same "$(objects)" "$before"

	dsver prune "$DS" --version "$version" --force
	same "$(objects | wc -l)" 1
}

@test "a prune leaves the objects to the next one while a writer is at work" {
	put old --to a --layout shared
	put new --to b
	hold writer dsver save "$DS" - --to c --append
	eventually is_reading writer
	run --separate-stderr dsver prune "$DS" --keep-last 1
	same "$status" 0
	contains "$stderr" "left for the next prune"
	release writer
	exits 0 "$held"
	dsver prune "$DS" --keep-last 1
	same "$(contents) $(objects | wc -l)" "$(lines b=new c=held) 2"
}

@test "a writer that fails deletes its objects" {
	table in 30
	put old --layout shared
	before=$(stored)
	refused 1 "exited" dsver save "$DS" --unpack --exec -- sh -c 'tar -c in; exit 1'
	same "$(stored)" "$before"
}
