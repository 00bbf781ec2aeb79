#!/usr/bin/env bats
# The recipes, as they stand in the manual. Spark's is in spark.bats.
# needs: duckdb duckdb-cli
load ../helper
load ../servers/lib/s3
load common

setup_file() {
	for bucket in backups lake models staging; do
		s3_request -X PUT "$AWS_ENDPOINT_URL/$bucket"
	done
}

setup() {
	standard_setup
	PATH=$PWD:$TEST_TOOLS/duckdb/bin:$PATH
}

# recipe HEADING
recipe() {
	recipe_text "$1" >recipe.sh
	bash -euo pipefail recipe.sh
}

# stand_in NAME SCRIPT
stand_in() { lines '#!/bin/sh' "$2" >"$1" && chmod +x "$1"; }

@test "a nightly dump" {
	stand_in pg_dump 'echo "dump of $1"'
	stand_in scrub cat
	recipe "A nightly" >names
	recipe "A nightly" >>names
	days=$(cut -d T -f 1 names | sort -u | wc -l) # 2 if midnight came between
	stand_in pg_dump 'echo half of the dump; exit 1'
	refused 1 "bash exited" recipe "A nightly"
	stand_in pg_dump 'echo none'
	refused 4 shrink recipe "A nightly"
	recipe "A second copy"
	same "$(dsver load vault/app.sql -)" "dump of app"
	same "$(dsver list-versions s3://backups/app.sql | wc -l) $(dsver load s3://backups/app.sql -)" "$days dump of app"
	rm -f vault/app.sql/.dsver/_objects/*.pack
	run -6 recipe "A second copy"
	recipe "Mending rot"
	recipe "A second copy"
}

@test "promoting a model, and fetching it unless it is stale" {
	export DS=s3://staging/ranker
	put old --version "$(on 1)" --tag approved
	recipe Promoting
	refused 3 "--max-age is 30d" recipe "The prod model"
	put new --tag approved
	recipe Promoting
	recipe "The prod model"
	same "$(<ranker)" new
}

@test "the ML loop, CI, and the way back from a model to its data" {
	tree images cat.jpg=1 labels=dog
	dsver save s3://lake/images images
	stand_in relabel 'printf cat >"$1/labels"'
	stand_in train 'mkdir -p "$2" && cat "$1"/* >"$2/weights"'
	git init -q . && git config user.name test && git config user.email test@example.com
	storetool remove s3://models/ranker
	contains "$(recipe "The ML loop")" $'M\tdata/images/labels'
	dsver save s3://lake/images images --force
	git clone -q . ci && cp train ci && cd ci
	recipe_text "GitHub Actions" | sed -n 's/.*- run: //p' | GITHUB_SHA=abc bash -euo pipefail
	same "$(dsver load s3://models/ranker - | tar -xO)" 1cat
	mkdir ~/fresh && cd ~/fresh
	recipe "The data that made"
	same "$(<data/images/labels)" cat
}

@test "a table that grows daily" {
	echo rows >day.parquet
	dsver save s3://lake/events day.parquet --to day=old/part.parquet
	recipe "A table that"
	same "$(dsver resolve s3://lake/events --files | wc -l)" 2
}

@test "an hourly poll" {
	stand_in curl 'cat rates'
	echo 1 >rates
	first=$(recipe Polling)
	same "$(recipe Polling)" "$first"
	echo 2 >rates
	[[ $(recipe Polling) > $first ]]
}

@test "reproducing a report" {
	for name in orders customers prices returns regions; do
		DS=lake/$name put "$name " --version 2026-03-31T23:59
		DS=lake/$name put later --version 2026-04-01T00:01
	done
	recipe Reproducing
	same "$(cat inputs/*)" "customers orders prices regions returns "
}

@test "taking over three years of Kedro's" {
	for name in 01_raw/cars.csv 06_models/model.pkl; do
		lines {2021..2023}-{01..12}-{05,20}T02.00.00.000Z/"${name#*/}" | storetool seed "data/$name"
	done
	recipe "Taking over"
	same "$(dsver list-versions -r data | wc -l) $(dsver list-versions -r data --archived | wc -l)" "76 68"
}

@test "rolling back, and erasing" {
	DS=lake/prices put good
	DS=lake/prices put bad
	recipe "Rolling back"
	same "$(dsver load lake/prices -)" good
	version=$(DS=lake/users put secret)
	DS=lake/users put public
	version=$version recipe "Erasing one"
	version=$(DS=lake/users put secret)
	DS=lake/users put public
	dsver prune lake/users --keep-last 1 --archive
	version=$version recipe "Erasing one"
	refused 3 "no version or tag" dsver load lake/users --version "$version"
	run -1 grep -r secret lake/users
}

@test "a backfill with retries" {
	stand_in score 'echo "$1"; [ $(($1 % 10)) != 0 ] || ! mkdir "tried-$1" 2>/dev/null'
	recipe "A 90-day"
	same "$(echo tried-* | wc -w) $(DS=lake/scores contents | cut -d = -f 3 | sort -n)" "9 $(seq 90)"
}

@test "DuckDB" {
	lines day,km 1,10 2,20 >trips.csv
	recipe DuckDB
	lines day,km 2,21 >trips.csv
	same "$(recipe DuckDB | tail -n +2)" "$(lines km,day 10,1 21,2)"
}
