#!/usr/bin/env bats
# The recipe for backups that survive a break-in, with its policy and Object Lock on MinIO.
# shellcheck disable=SC2154  # bats sets stderr
load ../helper
load ../proxy
load ../servers/lib/s3
load common

setup_file() {
	local lock='<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule>
		<DefaultRetention><Mode>COMPLIANCE</Mode><Days>30</Days></DefaultRetention>
		</Rule></ObjectLockConfiguration>'
	s3_request -X PUT -H 'x-amz-bucket-object-lock-enabled: true' "$AWS_ENDPOINT_URL/safe"
	s3_request -X PUT --data-binary "$lock" "$AWS_ENDPOINT_URL/safe?object-lock="
}

setup() {
	standard_setup
	use_password
	DS=s3://safe/app.sql URL=$AWS_ENDPOINT_URL/safe PATH=$PWD:$PATH
	lines '#!/bin/sh' 'cat dump && test ! -e broken' >pg_dump && chmod +x pg_dump
	curl -fsS --aws-sigv4 aws:amz:us-east-1:sts -u "$access_key:$secret_key" "$AWS_ENDPOINT_URL/" -o session \
		-d 'Action=AssumeRole&Version=2011-06-15' --data-urlencode "Policy=$(recipe_text "Backups that")"
}

teardown() { stop_proxy; }

# values NAME: of those elements, in the XML on standard input.
values() { grep -oP "(?<=<$1>)[^<]*"; }

on_host() {
	AWS_ACCESS_KEY_ID=$(values AccessKeyId <session) AWS_SECRET_ACCESS_KEY=$(values SecretAccessKey <session) \
	AWS_SESSION_TOKEN=$(values SessionToken <session) "$@"
}

host_request() {
	access_key=$(values AccessKeyId <session) secret_key=$(values SecretAccessKey <session) \
		s3_request -H "x-amz-security-token: $(values SessionToken <session)" "$@"
}

nightly() { on_host bash -c "$(recipe_text "Each night")"; }
morning() { bash -c "$(recipe_text "Each morning")"; }

# original KEY: the ID of its oldest version in the bucket.
original() { s3_request "$URL?prefix=$(jq -rn --arg key "app.sql/$1" '$key | @uri')&versions=" | values VersionId | tail -n 1; }

# has_nights DATASET
has_nights() {
	for night in "${!names[@]}"; do
		dsver load "$1" - --version "${names[night]}" | cmp - <(rows "$night")
	done
}

@test "the host can save, and can do nothing that the keeper cannot undo" {
	rows 0 | dsver save "$DS" - --layout encrypted --version "$(on 1)"
	for night in 1 2; do
		rows "$night" >dump
		run -0 --separate-stderr nightly
		names[night]=$output
		lacks "$stderr." warning
	done

	# A save that fails, small or large, is in the way of no later one.
	touch broken
	run -1 nightly
	head -c 8M /dev/urandom >dump
	run -1 nightly
	rm broken
	nightly
	# Nor is one that is killed, once its first object is stored.
	start_proxy --fault "kill-after=$PWD/pid,match=^PUT \S*_objects/"
	rows 3 >dump
	run -137 on_host killable pid dsver save "$DS" dump
	stop_proxy
	nightly
	dsver load "$DS" - | cmp - dump
	morning
	same "$(dsver list-versions "$DS" | wc -l)" 4
	has_nights vault/app.sql

	run on_host dsver prune "$DS" --keep-last 1
	same "$status" 5
	run -5 on_host dsver tag "$DS" mine
	has_nights "$DS"
	stored | grep -v _claims/ >keys
	while read -r key; do
		refused 22 403 host_request -X DELETE "$URL/app.sql/$key"
		refused 22 403 host_request -X DELETE "$URL/app.sql/$key?versionId=$(original "$key")"
		host_request -X PUT --data-binary junk "$URL/app.sql/$key" || echo "$key" >>spared
	done <keys
	contains "$(<spared)" _keys/
	refused 22 403 host_request -X PUT --data-binary '<VersioningConfiguration><Status>Suspended</Status></VersioningConfiguration>' "$URL?versioning="
	# Not even the keeper can destroy an original.
	key=$(grep -m 1 '\.pack$' keys)
	run -22 s3_request -X DELETE "$URL/app.sql/$key?versionId=$(original "$key")"

	run morning
	echo "$output"
	[[ $status != 0 ]]
	has_nights vault/app.sql
	while read -r key; do
		s3_request "$URL/app.sql/$key?versionId=$(original "$key")" -o original
		s3_request -X PUT --data-binary @original "$URL/app.sql/$key"
	done < <(grep -vxFf spared keys)
	morning
	has_nights "$DS"
	nightly
}
