#!/usr/bin/env bats
# What the Delta Lake log costs, and how it fares in races.
load ../../helper
load ../../proxy
load ../../delta

teardown() { stop_proxy; }

@test "an append takes at most 10 more requests with a log, checkpoints included" {
	delta_log fill in/day=0 40
	dsver save "$DS" in --layout shared
	append 1
	start_proxy
	append 2
	without=$(needed_requests)
	same "$(requests _delta_log)" 0
	append 3 --delta-lake
	for day in {4..18}; do
		forget_requests
		append "$day"
		at_most "$(needed_requests)" $((without + 10))
	done
	same "$(log_files | grep -c checkpoint.parquet)" 2
}

@test "racing writers and prunes leave the log at the latest version" {
	append 1 --delta-lake
	dsver prune "$DS" --keep-last 1 3>&- &
	together 6 dsver save "$DS" 1.parquet --to 'day=1{}/a.parquet' --append
	exits 0 $!
	table_has day=1{,1,2,3,4,5,6}:1
	together 6 dsver save "$DS" 1.parquet --to 'day={}/a.parquet' --force
	silent dsver verify "$DS"
}

@test "a slow writer's commit cannot name what a prune has deleted meanwhile" {
	append 1 --delta-lake
	start_proxy --fault "status=403:AccessDenied,match=^PUT .*_delta_log"
	run -5 append 2
	contains "$output" "is there: cannot update the Delta Lake log"
	start_proxy --fault "hold=$PWD/go,times=1,match=^PUT .*_delta_log"
	dsver verify "$DS" --repair 3>&- &
	slow=$!
	eventually test -e go.held
	directly dsver prune "$DS" --version latest --force
	touch go
	exits 0 "$slow"
	table_has day=1:1
}

@test "a slow writer does not bring back a log that has been removed" {
	append 1 --delta-lake
	start_proxy --fault "hold=$PWD/go,times=1,match=^PUT .*_delta_log"
	append 2 3>&- &
	slow=$!
	eventually test -e go.held
	directly dsver restore "$DS" --version latest --if-changed --no-delta-lake
	touch go
	exits 0 "$slow"
	silent log_files
}
