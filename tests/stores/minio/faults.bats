#!/usr/bin/env bats
# The real binary on a real server that fails it.
load common

setup() {
	standard_setup
	export MINIO=$AWS_ENDPOINT_URL
}

@test "every command gets through when a fifth of the requests are refused, reset or cut" {
	export DSVER_RETRIES=30
	mkdir -p src/day=1
	head -c 9000000 /dev/urandom >src/day=1/large
	start_proxy --seed 7 --fault status=503,rate=0.05 --fault reset,rate=0.05 \
		--fault cut,rate=0.05 --fault lose,rate=0.05
	first=$(dsver save "$DS" src)
	job=$(dsver begin "$DS")
	together 4 dsver save "$job" --task {} --to day={}/part --exec -- echo {}
	second=$(dsver commit "$job" --append --tag both)
	same "$(dsver prune "$DS" --keep-last 1 --archive)" "$first"
	dsver load "$DS" out --version both
	(($(requests ' (status|reset|cut|lose)') > 15))
	stop_proxy
	cmp src/day=1/large out/day=1/large
	same "$(cat out/*/part | xargs) $(dsver list-versions "$DS")" "1 2 3 4 $second"
	sweeps_clean
}

@test "denied, missing, throttled and unreachable each have their exit code" {
	put old
	newest=$(put new)
	refused 3 "no such dataset" dsver load "$ROOT/other"
	AWS_SECRET_ACCESS_KEY=wrong refused 5 Signature dsver load "$DS"
	export DSVER_RETRIES=1
	AWS_ENDPOINT_URL=http://127.0.0.1:1 refused 7 127.0.0.1 dsver load "$DS"
	start_proxy --fault status=503
	refused 7 SlowDown dsver load "$DS"
	for barred in "$newest.jsonl" "$newest/data"; do
		start_proxy --fault "status=403:AccessDenied,match=^GET .*/$barred"
		refused 5 AccessDenied dsver load "$DS"
	done
	test ! -e data
}

@test "a server that ignores create-if-absent takes plain saves, and refuses what needs it" {
	start_proxy --fault strip=If-None-Match
	together 8 dsver save "$DS" --exec -- echo {} >names
	same "$(sort -ru names)" "$(dsver list-versions "$DS")"
	same "$(wc -l <names)" 8
	refused 1 "ignores create-if-absent" dsver begin "$DS"
	refused 1 "ignores create-if-absent" put a --if-latest "$(dsver resolve "$DS")"
	sweeps_clean
}

@test "a killed writer's unfinished upload is swept, and a live one's is not" {
	make_large
	for writer in dead live; do
		start_proxy --fault "hold=$PWD/$writer,match=partNumber=2"
		dsver save "$ROOT/$writer/data" large >/dev/null 3>&- &
		eventually test -e "$writer.held"
		[[ $writer == live ]] || kill -KILL $!
	done
	live=$!
	# A busy machine could make the live writer miss so short a lease.
	only_live() {
		DSVER_LEASE=1s directly dsver prune "$ROOT/dead/data" --leftovers &&
			directly dsver prune -r "$ROOT" --leftovers && [[ $(uploads) == live/*data ]]
	}
	eventually only_live
	touch live
	exits 0 "$live"
}

@test "a write that lands after its writer gave up never passes for a version" {
	old=$(put old)
	start_proxy --fault "late=$PWD/go,match=^PUT \S*Z/data$"
	DSVER_RETRIES=0 refused 7 "" put late
	touch go
	eventually test -e go.done
	same "$(stored | grep -c 'Z/data$')" 2
	same "$(dsver list-versions "$DS")" "$old"
	sweeps_clean
}

@test "a prune whose listing has grown old does not take a live writer for dead" {
	hold live dsver save "$DS" -
	eventually is_claimed
	listing=$(s3_request "$MINIO/test?list-type=2&prefix=${ROOT##*/}%2Fdata%2F.dsver%2F_claims%2F")
	contains "$listing" .write
	canned old 200 "${listing//<LastModified>????/<LastModified>2020}"
	start_proxy --fault 'reply=old,nth=1,match=^GET .*_claims'
	dsver prune "$DS" --leftovers
	same "$(requests 'reply$')" 1
	release live
	exits 0 "$held"
}
