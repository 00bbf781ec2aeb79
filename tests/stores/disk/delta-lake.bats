#!/usr/bin/env bats
# The Delta Lake log where it meets the other features. tests/slow has the real readers.
load ../../helper
load ../../delta

@test "a version that Delta cannot describe is refused, and leaves nothing" {
	append 1 --delta-lake
	before=$(find "$DS" -type f | sort)
	part other.parquet 1 n:text
	echo text >notes.txt
	refused 1 "Delta Lake cannot describe" dsver save "$DS" other.parquet --to day=2/a.parquet --append
	refused 1 "day=2/a.parquet" dsver save "$DS" - --to day=2/a.parquet --append <other.parquet
	refused 1 "notes.txt" dsver save "$DS" notes.txt --to day=2/notes.txt --append --dry-run
	refused 1 "--no-delta-lake" dsver restore "$DS" --version latest --layout packed
	part nested/a.parquet 1 && tree nested _delta_log/0.json=x
	refused 1 "a log of its own" dsver save "$DS" nested
	head -c 3M /dev/urandom >large
	refused 1 "cannot describe" dsver save "$DS" - --to day=2/a.parquet --append <large
	lacks "$stderr" resume
	same "$(find "$DS" -type f | sort)" "$before"
	table_has day=1:1
	refused 2 "cannot go with" append 2 --delta-lake --no-delta-lake
}

@test "a partition's value that Polars would read as null is refused until it is escaped" {
	part a.parquet 1
	refused 1 "as %3D" dsver save "$DS" a.parquet --to id=YQ==/a.parquet --delta-lake
	refused 1 "as %2A" dsver save "$DS" a.parquet --to 'id=a*/a.parquet' --delta-lake
	dsver save "$DS" a.parquet --to 'id=YQ%3D%2A/a=*.parquet' --delta-lake
	table_has id=YQ%3D%2A:1
}

@test "columns and the types of partitions come and go with their files" {
	part in/day=1/a.parquet 1 && touch in/_SUCCESS
	first=$(dsver save "$DS" in --delta-lake)
	before=$(columns)
	part wide.parquet 2 n:int note:text
	dsver save "$DS" wide.parquet --to day=late/a.parquet --append
	same "$(columns)" n:long,note:string,day:string
	dsver restore "$DS" --version "$first"
	same "$(columns)" "$before"
	dsver restore "$DS" --version latest --rewrite
	table_has day=1:1
}

@test "a command that makes no version starts the log too, and one into the past leaves it" {
	part in/a.parquet 1
	dsver save "$DS" in --layout plain
	refused 1 "add --layout shared" dsver save "$DS" in --delta-lake
	dsver save "$DS" in --layout shared
	dsver save "$DS" in --if-changed --delta-lake --dry-run
	table_is none
	dsver save "$DS" in --if-changed --delta-lake
	put text --version "$(on 1)"
	table_has .:1
	dsver restore -r "$ROOT" --version latest --no-delta-lake
	[[ ! -e $DS/_delta_log ]]
}

@test "a prune closes the table if the latest version is none, and removes the log with the last" {
	put text
	part in/a.parquet 1
	dsver save "$DS" in --layout shared --delta-lake
	run -0 dsver prune "$DS" --version latest --force
	contains "$output" "its readers fail"
	table_is closed
	dsver verify "$DS"
	dsver save "$DS" in --layout shared
	table_has .:1
	dsver prune "$DS" --version latest~1
	dsver prune "$DS" --version latest --force
	[[ ! -e $DS/_delta_log ]]
}

@test "the next command catches up with a writer that knows nothing of the log" {
	append 1 --delta-lake
	first=$(dsver resolve "$DS")
	mv "$DS/_delta_log" aside
	append 2
	dsver prune "$DS" --version "$first"
	mv aside "$DS/_delta_log"
	run -6 dsver verify "$DS" --all
	contains "$output" $'behind\t_delta_log'
	dsver prune "$DS" --leftovers
	table_has day=1:1 day=2:2
	kedro "$(date -u -d '+1 hour' +%Y-%m-%dT%H.%M.%S.000Z)"
	dsver verify "$DS" --repair
	table_is closed
}

@test "a prune drops the commits whose versions have gone" {
	append 1 --delta-lake && append 2 && append 3 && append 4
	dsver prune "$DS" --keep-last 2 --archive
	same "$(log_files | grep ^0 | sed 's/^0*//')" "$(lines 2.checkpoint.parquet 2.json 3.json)"
	dsver restore "$DS" --version "$(dsver list-versions "$DS" --archived | head -n 1)"
	table_has day=1:1 day=2:2
}

@test "a collector takes the next number from any slow writer, though the log is right" {
	append 1 --delta-lake
	dsver restore "$DS" --version latest --rewrite
	dsver prune "$DS" --keep-last 1
	same "$(log_files | grep json | sed 's/^0*//')" "$(lines 1.json 2.json)"
	table_has day=1:1
}

@test "verify finds a log that is damaged, and a repair or the next save begins it again" {
	append 1 --delta-lake && append 2 && append 3
	cp -a "$DS" sound
	for harm in "rm -f" "sed -i s/numRecords..:./&0/" "truncate -s 100"; do
		for number in 1 2; do
			rm -rf "$DS" && cp -a sound "$DS"
			[[ $harm$number != "rm -f2" ]] || continue
			chmod u+w "$DS"/_delta_log/*
			$harm "$DS"/_delta_log/*0$number.json
			run -6 dsver verify "$DS"
			contains "$output" $'changed\t_delta_log'
			dsver verify "$DS" --repair
			table_has day=1:1 day=2:2 day=3:3
		done
	done
	rm -rf "$DS" && cp -a sound "$DS" && rm -f "$DS"/_delta_log/*01.json
	append 4
	table_has day=1:1 day=2:2 day=3:3 day=4:4
}

@test "another program's log is never adopted, changed or removed" {
	append 1 --layout shared
	tree "$DS/_delta_log" 00000000000000000000.json='{"commitInfo":{}}'
	refused 4 "another program's log" append 2 --delta-lake
	append 2
	append 3 --no-delta-lake
	dsver prune "$DS" --keep-last 1
	dsver verify "$DS"
	same "$(cat "$DS"/_delta_log/*)" '{"commitInfo":{}}'
}

@test "a mirror has a log only if it is given one" {
	put text --version "$(on 1)"
	part in/day=1/a.parquet 1
	dsver save "$DS" in --layout shared --delta-lake
	source=$DS DS=$ROOT/mirror/data
	dsver copy "$source" "$DS" --all
	table_is none
	dsver copy "$source" "$DS" --all --delta-lake
	DS=$source append 2
	dsver copy "$source" "$DS" --all
	table_has day=1:1 day=2:2
	dsver copy "$source" "$DS" --no-delta-lake
	table_is none
	dsver copy "$source" "$DS" --delta-lake
	table_has day=1:1 day=2:2
	same "$(dsver list-versions -r "$ROOT" | cut -f 1 | sort -u)" "$(lines data mirror/data)"
	same "$(dsver du "$DS" --json | jq .leftovers)" 0
}

@test "the log is no more readable than the files that it names" {
	umask 022
	append 1 --delta-lake
	part 2.parquet 2 && chmod 600 2.parquet
	append 2 && append 3
	same "$(stat -c %a "$DS"/_delta_log/0* | xargs)" "444 400 400 400"
}

@test "whoever starts the log stands in for a writer that began before" {
	append 1 --layout shared
	AT=_manifests/ THEN=pause dsver-stepped save "$DS" 1.parquet --to day=2/a.parquet --append 3>&- &
	slow=$!
	eventually test -e paused
	dsver restore "$DS" --version latest --if-changed --delta-lake 3>&- &
	starter=$!
	eventually test -e "$DS/_delta_log/00000000000000000000.json"
	touch resume
	exits 0 "$slow"
	exits 0 "$starter"
	table_has day=1:1 day=2:1
}
