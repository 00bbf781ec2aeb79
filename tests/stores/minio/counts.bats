#!/usr/bin/env bats
# What commands cost, in requests and bytes.
load common

setup() { standard_setup; }

@test "the latest of 1 and of 501 versions each load in at most 14 requests" {
	put first
	costs 14 dsver load "$DS" -
	lines 2020-{01..10}-{01..25}T0{1,2}.00.00.000Z/data | storetool seed "$DS"
	costs 14 dsver load "$DS" -
	same "$(<output)" first
}

@test "a task takes at most 6 requests and makes no marker, and a commit moves no payload" {
	head -c 1000000 /dev/urandom >part
	job=$(dsver begin "$DS")
	together 30 dsver save "$job" part --task {} --to day={}/part
	costs 6 dsver save "$job" part --task last --to day=last/part
	storetool put "$job/day=engine/part" <part
	start_proxy
	dsver commit "$job"
	at_most $(($(bytes_sent) + $(bytes_received))) 200000
	same "$(requests '^PUT \S*/ ')" 0
	contains "$(dsver show "$DS")" "none for 1 of the files"
	dsver load "$DS" out
	cmp part out/day=engine/part
}

@test "files that did not change are not sent again, and a diff reads no payload" {
	mkdir src
	head -c 20000000 /dev/urandom | split -b 200000 - src/
	dsver save "$DS" src
	head -c 200000 /dev/urandom >src/aa
	start_proxy
	dsver save "$DS" src
	at_most "$(bytes_sent)" 400000
	same "$(dsver diff "$DS")" $'M\taa'
	same "$(requests 'GET \S*Z/data/')" 0
}

@test "erasing a version in a versioned bucket says that the bytes stay" {
	bucket=$(MINIO=$AWS_ENDPOINT_URL new_bucket)
	s3_request -X PUT "$AWS_ENDPOINT_URL/$bucket?versioning=" \
		-d '<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>'
	DS=s3://$bucket/data
	contains "$(dsver prune "$DS" --version "$(put a)" --force 2>&1)" "versioned bucket"
}

@test "saving a small file again takes 13 requests" {
	echo one >file
	dsver save "$DS" file
	echo two >file
	start_proxy
	dsver save "$DS" file
	at_most "$(needed_requests)" 13
}
