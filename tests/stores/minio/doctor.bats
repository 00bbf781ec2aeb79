#!/usr/bin/env bats
# The doctor, with each defect that the proxy can play.
# shellcheck disable=SC2154  # bats sets stderr

load common

# finds STATUS FINDINGS PROXY_OPTION...: those are all its lines that are not well.
finds() {
	start_proxy "${@:3}"
	run "-$1" --separate-stderr dsver doctor "$DS" --json
	same "$(jq -r 'select(.advice) | "\(.status) \(.check)"' <<<"$output" | paste -sd,)" "$2"
}

@test "it names the endpoint and the login, but no secret, and can keep from writing" {
	start_proxy
	run -0 dsver doctor "$ROOT" --read-only
	contains "$output" "endpoint: $PROXY_URL/test"
	contains "$output" "region: us-east-1"
	contains "$output" "credentials: AWS_ACCESS_KEY_ID"
	lacks "$output" testsecret
	same "$(requests '^(PUT|POST|DELETE)')" 0
}

@test "a bad login, setting, bucket or address ends it with the usual status" {
	AWS_SECRET_ACCESS_KEY=wrong refused 5 "dsver doctor" dsver resolve "$DS"
	AWS_SECRET_ACCESS_KEY=wrong run -5 dsver doctor "$DS"
	contains "$output" "failed   list"
	AWS_SECRET_ACCESS_KEY='' run -5 dsver doctor "$DS"
	contains "$output" "failed   credentials"
	AWS_ENDPOINT_URL=ftp://127.0.0.1:1 refused 2 "dsver doctor" dsver resolve "$DS"
	AWS_ENDPOINT_URL=ftp://127.0.0.1:1 run -2 dsver doctor "$DS"
	run -3 dsver doctor s3://absent/data
	AWS_ENDPOINT_URL=http://127.0.0.1:1 run -7 dsver doctor "$DS"
}

@test "each permission that is missing is named" {
	finds 5 "failed write" --fault 'status=403:AccessDenied,match=^PUT'
	finds 5 "failed read" --fault 'status=403:AccessDenied,match=^GET [^?\n]*$'
	finds 5 "warning abort an upload,failed delete,failed batch delete,failed clean up" \
		--fault 'status=403:AccessDenied,match=^DELETE|^POST.*delete'
	contains "$output" .dsver-doctor-
	finds 0 "warning abort an upload" --fault 'status=403:AccessDenied,match=^DELETE.*uploadId'
}

@test "a server that ignores conditions, or where to start, is found out" {
	finds 1 "warning list after a name,failed create-if-absent" --fault strip=If-None-Match \
		--fault ignore=start-after
	finds 1 "failed create-if-absent" --fault 'status=412:PreconditionFailed,match=^if-none-match'
	DSVER_RETRIES=0 finds 7 "failed write" --fault 'lose,match=^PUT.*/file'
	silent stored
}

@test "a server that lacks copies, batches or parts is found out" {
	finds 0 "warning server-side copy,warning batch delete" \
		--fault 'status=501:NotImplemented,match=^x-amz-copy-source|^POST.*delete'
	finds 1 "failed upload in parts" --fault 'status=400:InvalidPart,match=^POST.*uploadId'
	contains "$output" DSVER_S3_PART_MIB
	silent stored
}

@test "wrong bytes, a stale listing and a clock that stands still are found out" {
	canned range 206 xxxxx "Content-Range: bytes 3-7/16"
	canned stale 200 "<ListBucketResult></ListBucketResult>"
	canned still 200 "" "Last-Modified: Wed, 01 Jan 2020 00:00:00 GMT"
	finds 1 "warning clock,failed ranged read,failed list new files,failed heartbeat" \
		--fault 'reply=range,match=^range: bytes=3-7' --fault 'reply=stale,nth=1,match=prefix=.*names' \
		--fault 'reply=still,match=^HEAD .*/beat'
}

@test "a far or throttling store is named as such" {
	start_proxy --delay 520
	run -0 dsver doctor "$DS" --read-only
	contains "$output" "warning  latency"
	DSVER_RETRIES=1 finds 7 "failed list" --fault status=503
}

@test "an interrupt leaves no scratch folder" {
	start_proxy --fault "hold=$PWD/go,nth=1,match=/record"
	dsver doctor "$DS" >report 3>&- &
	eventually test -e go.held
	kill $!
	exits 143 $!
	silent directly stored
}
