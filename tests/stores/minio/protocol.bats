#!/usr/bin/env bats
# S3's own errors, limits and kinds of bucket.
# shellcheck disable=SC2154  # bats sets stderr

load common

@test "a write, a read, a look and a listing take one request each" {
	start_proxy
	plant "$ROOT/new"
	reads
	storetool exists "$ROOT/file"
	storetool list "$ROOT"
	same "$(cut -d' ' -f1 "$PROXY_LOG")" "$(lines PUT GET HEAD GET)"
}

@test "a wrong region is corrected once and remembered" {
	start_proxy
	AWS_REGION=eu-west-3 storetool copy "$ROOT/copy" "$ROOT/file"
	forget_requests
	AWS_REGION=eu-west-3 storetool remove "$ROOT"
	same "$(replies 400)" 1
	silent storetool files "$ROOT"
}

@test "a redirect that names no region is resolved by asking the bucket" {
	canned bare 301 ""
	start_proxy --fault reply=bare,nth=1
	AWS_REGION=eu-west-3 storetool exists "$ROOT/file"
	same "$(requests '^HEAD /test ')" 1
}

@test "a missing bucket is named, and a bucket is never taken for a file" {
	fails "[not found] cannot write s3://absent/f: there is no bucket named absent" touch s3://absent/f
	fails "[usage] s3://absent/ is a bucket" touch s3://absent
	fails "[not found]" get s3://test
}

@test "an error or a cut inside a 200 is tried again" {
	make_large
	canned cut 200 "  <CopyObjectResult><ETag>"
	start_proxy --fault 'error-in-200,nth=1,match=^POST.*uploadId' \
		--fault 'reply=cut,nth=1,match=x-amz-copy-source' --fault 'reply=cut,nth=1,match=list-type'
	storetool put "$ROOT/large" <large
	storetool copy "$ROOT/copy" "$ROOT/large"
	same "$(storetool list "$ROOT")" "$(lines copy file large)"
	holds_large "$ROOT/copy"
	same "$(requests '(reply|error-in-200)$')" 3
}

@test "an upload whose last reply was lost finds its own object, and nobody else's" {
	make_large
	start_proxy --fault 'lose,nth=1,match=^POST.*uploadId' --fault 'reset,nth=3,match=^POST.*uploadId'
	storetool create "$ROOT/large" <large
	holds_large "$ROOT/large"
	fails "[conflict]" create "$ROOT/large" <large
	same "$(requests '(lose|reset)$')" 2
}

@test "a failed upload is aborted, and a vanished one is not a missing file" {
	make_large
	start_proxy --fault 'status=404:NoSuchUpload,match=partNumber=2'
	fails "[restart]" put "$ROOT/large" <large
	silent uploads
	same "$(storetool list "$ROOT")" file
}

@test "a sweep drops the old uploads at or below its key" {
	for key in d d/e/f d2/g; do s3_request -X POST "$MINIO/test/${ROOT##*/}/$key?uploads="; done
	storetool sweep "$ROOT/d" 1h
	same "$(uploads)" "$(lines d d/e/f d2/g)"
	storetool sweep "$ROOT/d" 0
	same "$(uploads)" d2/g
	start_proxy --fault status=403:AccessDenied
	run -0 storetool sweep "$ROOT" 0
	contains "$output" "cannot list the uploads in $ROOT: AccessDenied"
}

@test "what is too large for one copy is copied in parts, between buckets too" {
	make_large
	storetool put "$ROOT/a b+%" <large
	local copy
	copy=s3://$(new_bucket)/copy
	start_proxy --fault 'status=400:InvalidRequest,nth=1,match=^PUT'
	storetool copy "$copy" "$ROOT/a b+%"
	same "$(requests 'partNumber.* 200 0 ')" 2
	holds_large "$copy"
}

@test "a file that is replaced between two ranges fails the read" {
	make_large
	storetool put "$ROOT/large" <large
	start_proxy --fault hold=second,nth=2 --fault strip=If-Match
	storetool get "$ROOT/large" >got 2>log &
	eventually test -e second.held
	make_large
	directly storetool put "$ROOT/large" <large
	touch second
	wait "$!" || true
	contains "$(<log)" "[changed]"
}

@test "a reply with less than the range asked for is not the end of the file" {
	canned short 206 he "Content-Range: bytes 0-1/5"
	start_proxy --fault reply=short,nth=1
	reads
}

@test "a create outlasts an undecided race, and a server without conditions" {
	start_proxy --fault status=409:ConditionalRequestConflict,nth=1 \
		--fault 'status=501:NotImplemented,match=^if-none-match'
	storetool create "$ROOT/new" <<<text
	same "$(cut -d' ' -f3 "$PROXY_LOG")" "$(lines 409 501 200)"
}

@test "a bucket that insists on checksums gets them" {
	canned locked 400 "<Error><Code>InvalidRequest</Code><Message>Content-MD5 is required</Message></Error>"
	start_proxy --fault 'reply=locked,match=(?s)\A(?!.*^content-md5)'
	plant "$ROOT/new"
	same "$(cut -d' ' -f3 "$PROXY_LOG")" "$(lines 400 200)"
}

@test "a listing that goes in a circle ends with an error" {
	canned again 200 "<ListBucketResult><IsTruncated>true</IsTruncated>
		<NextContinuationToken>same</NextContinuationToken></ListBucketResult>"
	start_proxy --fault reply=again
	fails "goes in a circle" list "$ROOT"
}

@test "a batch removal heeds each key's error, and takes names that XML cannot hold" {
	plant "$ROOT/bell"$'\a'
	plant "$ROOT/return"$'\r'
	canned partly 200 "<DeleteResult><Error><Key>k</Key><Code>AccessDenied</Code></Error></DeleteResult>"
	start_proxy --fault 'reply=partly,nth=1,match=^POST'
	fails "[denied] cannot remove files from s3://test/: k: AccessDenied" remove "$ROOT"
	storetool remove "$ROOT"
	silent storetool files "$ROOT"
}

@test "a server without batch removal has its files removed one by one" {
	start_proxy --fault 'status=501:NotImplemented,match=^POST'
	storetool remove "$ROOT"
	silent storetool files "$ROOT"
}

@test "a versioned bucket is known to keep what is removed" {
	local bucket
	bucket=$(new_bucket)
	run -1 storetool has "s3://$bucket" keeps-removed
	s3_request -X PUT "$MINIO/$bucket?versioning=" \
		-d '<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>'
	storetool has "s3://$bucket" keeps-removed
}

@test "a directory bucket is used through a session, and does not seek" {
	local bucket=s3://b--use1-az4--x-s3
	canned session 200 "<CreateSessionResult><Credentials><AccessKeyId>brief</AccessKeyId>
		<SecretAccessKey>s</SecretAccessKey><SessionToken>pass</SessionToken>
		</Credentials></CreateSessionResult>"
	canned object 200 express
	start_proxy --fault 'reply=session,match=(?s)\?session=.*=testkey/\d+/us-east-1/s3express/' \
		--fault 'reply=object,match=(?s)^x-amz-s3session-token: pass$.*=brief/'
	same "$(storetool get "$bucket/key")" express
	run -1 storetool has "$bucket" seeks
}
