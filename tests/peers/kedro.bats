#!/usr/bin/env bats
# needs: kedro kedro s3fs
load ../helper

real_kedro() { "$TEST_TOOLS/kedro/bin/python" "$PROJECT/tests/tools/kedro_text.py" "$1" "$DS" "${@:2}"; }

both_ways() {
	theirs=$(real_kedro save "from Kedro")
	same "$(dsver resolve "$DS") $(dsver load "$DS" -)" "$theirs from Kedro"
	ours=$(put "from dsver" --tag prod)
	# Kedro's glob looks into .dsver too, so it gets one with every kind of record.
	dsver prune "$DS" --keep-last 1 --archive
	plant "$(dsver begin "$DS")" staged
	same "$(real_kedro load)" "$ours from dsver"
	restored=$(dsver restore "$DS" --version "$theirs")
	same "$(real_kedro load)" "$restored from Kedro"
}

@test "Kedro and dsver read each other's versions on S3" { both_ways; }

@test "Kedro and dsver read each other's versions on disk" { DS=$PWD/data both_ways; }

@test "Kedro fails on a version that is not plain, and does not fall back to an older one" {
	for DS in "$DS" "$PWD/data"; do
		put old
		put new --layout shared
		run ! real_kedro load
		restored=$(dsver restore "$DS" --version latest --layout plain)
		same "$(real_kedro load)" "$restored new"
	done
}

@test "the second of three runs is tagged, mirrored, pruned around, restored, and had from the mirror" {
	kedro_run() { "$TEST_TOOLS/kedro/bin/python" -B "$PROJECT/tests/tools/kedro_run.py" "$@" | tail -n 1; }
	kedro_run "$PWD/data" one
	second=$(kedro_run "$PWD/data" two)
	kedro_run "$PWD/data" three
	same "$(dsver tag -r data paper --as-of "$second" | cut -f 2 | xargs)" "$second $second $second"
	dsver verify -r data --all --record
	dsver copy -r data "$ROOT" --all
	for place in data "$ROOT"; do same "$(dsver prune -r "$place" --keep-last 1 | wc -l)" 3; done
	same "$(dsver restore -r data --version paper | cut -f 2 | uniq -c | awk '{print $1}')" 3
	same "$(kedro_run "$PWD/data")" "two TWO OWT"
	rm -rf data
	dsver copy -r "$ROOT" data --version paper
	same "$(kedro_run "$PWD/data")" "two TWO OWT"
}
