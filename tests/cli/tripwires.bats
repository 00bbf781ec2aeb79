#!/usr/bin/env bats
# The files that stop a glob over a shared table. tests/slow/readers.bats has the real readers.
load ../helper

tripwires() { stored | sed -n 's|^\.dsver/USE-DSVER-RESOLVE||p' | sort | xargs; }

@test "a shared table has a tripwire for each of its formats, until its last version goes" {
	mkdir -p table/day=1
	for name in day=1/2024.01.csv.gz day=1/a.c000.snappy.parquet _schema.json notes.txt; do
		echo "$name" >"table/$name"
	done
	first=$(dsver save "$DS" table --layout shared)
	same "$(tripwires)" ".csv.gz .snappy.parquet"
	echo more >table/day=1/b.csv
	second=$(dsver save "$DS" table --layout shared)
	dsver prune "$DS" --version "$first"
	same "$(tripwires)" ".csv .csv.gz .snappy.parquet"
	dsver verify "$DS"
	same "$(dsver du "$DS" --json | jq .leftovers)" 0
	lacks "$(dsver resolve "$DS" --files)" USE-DSVER
	dsver copy "$DS" "$ROOT/copy/data" --all --layout shared
	same "$(DS=$ROOT/copy/data tripwires)" ".csv .csv.gz .snappy.parquet"
	dsver prune "$DS" --version "$second" --force
	same "$(tripwires)" ""
}
