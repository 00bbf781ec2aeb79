#!/usr/bin/env bats
# Real Spark, with two executors on loopback. It has no S3 connector, so it writes to disk.
# needs: spark pyspark openjdk=17
load ../helper
load common

setup() {
	standard_setup
	DS=$PWD/events
	use_spark
	export MARKS=$PWD
	submit=(spark-submit --conf spark.ui.enabled=false --conf spark.log.level=ERROR)
	program=$BATS_TEST_DIRNAME/backfill.py
}

@test "a job with retried tasks and then a partition overwrite leave exactly the right rows" {
	cluster=("${submit[@]}" --master 'local-cluster[2,1,1024]' "$program")
	dsver run "$DS" -- "${cluster[@]}" write {} old a b 'c:%' 2>log
	same "$(echo failed-*)" "failed-1 failed-3 failed-5"
	dsver run "$DS" --overwrite-partitions -- "${cluster[@]}" write {} new 'c:%' d 2>log
	same "$("${submit[@]}" "$program" read "$(dsver resolve "$DS" --path)" 2>log)" \
		"$(lines 'a old 1000' 'b old 1000' 'c:% new 1000' 'd new 1000')"
	dsver verify "$DS" --all
}

@test "a killed job publishes nothing, and what it left cannot be committed" {
	setsid dsver run "$DS" -- "${submit[@]}" --master local "$program" hang {} >out 2>log 3>&- &
	eventually unless_dead $! test -e hanging
	[[ -e hanging ]] || fail "Spark has ended: $(tail -n 20 log)"
	job=$(dsver jobs "$DS" | cut -f 1)
	refused 4 "has not finished" dsver commit "$job"
	pkill -KILL --session $!
	exits 137 $!
	refused 4 "has not finished" dsver commit "$job"
	silent dsver list-versions "$DS"
	dsver abort "$job"
}
