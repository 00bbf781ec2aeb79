#!/usr/bin/env bats
# What companies demand of a client, and where other providers depart from S3.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load common

# header LOCATION NAME
header() { s3_request -I "$MINIO/${1#s3://}" | tr -d '\r' | sed -n "s/^$2: //Ip"; }

# The sizes of the parts that were sent, each once.
part_sizes() { grep partNumber "$PROXY_LOG" | cut -d' ' -f4 | sort -nu; }

@test "leave to use one prefix is enough for every command" {
	local prefix=${DS#s3://test/}
	curl -fsS --aws-sigv4 aws:amz:us-east-1:sts -u testkey:testsecret "$MINIO/" -o session \
		-d 'Action=AssumeRole&Version=2011-06-15' --data-urlencode 'Policy={"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::test/'"$prefix"'/*"},
		{"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::test",
		 "Condition": {"StringLike": {"s3:prefix": "'"$prefix"'/*"}}}]}'
	part() { grep -oP "(?<=<$1>)[^<]*" session; }
	AWS_ACCESS_KEY_ID=$(part AccessKeyId) AWS_SECRET_ACCESS_KEY=$(part SecretAccessKey)
	AWS_SESSION_TOKEN=$(part SessionToken)
	export AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
	fails "[denied]" exists "$DS"
	refused 3 "" dsver prune "$DS" --keep-last 1
	put one
	put two
	silent dsver tag "$DS"
	silent dsver jobs "$DS"
	dsver prune "$DS" --keep-last 1
	same "$(dsver list-versions "$DS" | wc -l)" 1
	dsver du "$DS"
	dsver doctor "$DS"
	refused 5 "dsver doctor" dsver prune "$ROOT/other" --keep-last 1
}

@test "every object is encrypted as asked, and only data changes its storage class" {
	make_large
	tree in small=1
	mv large in
	start_proxy --fault 'status=403:AccessDenied,match=(?s)\A(PUT (?![^\n]*partNumber)|POST [^\n]*\?uploads)(?!.*^x-amz-server-side-encryption:)'
	refused 5 DSVER_S3_SSE dsver save "$DS" in
	export DSVER_S3_KMS_KEY=test-key DSVER_S3_STORAGE_CLASS=REDUCED_REDUNDANCY
	dsver save "$DS" in
	dsver save "$DS" in --tag copied
	dsver save "$DS" in --layout packed
	dsver verify "$DS" --all
	local key class
	for key in $(stored); do
		contains "$(header "$DS/$key" x-amz-server-side-encryption-aws-kms-key-id)" test-key
		[[ $key == */small || $key == */large || $key == *.pack ]] && class=REDUCED_REDUNDANCY || class=
		same "$key $(header "$DS/$key" x-amz-storage-class)" "$key $class"
	done
	DSVER_S3_KMS_KEY='' DSVER_S3_SSE=AES256 plant "$ROOT/aes"
	same "$(header "$ROOT/aes" x-amz-server-side-encryption)" AES256
	DSVER_S3_SSE=AES256 refused 2 DSVER_S3_SSE dsver resolve "$DS"
	DSVER_S3_STORAGE_CLASS=GLACIER refused 2 "read back" dsver resolve "$DS"
}

@test "the requester can offer to pay" {
	start_proxy --fault 'status=403:AccessDenied,match=(?s)\A(?!.*^x-amz-request-payer: requester$)'
	refused 5 DSVER_S3_REQUESTER_PAYS dsver resolve "$DS"
	export DSVER_S3_REQUESTER_PAYS=true
	put one
	put two
	dsver prune "$DS" --keep-last 1
	same "$(replies 403)" "$(requests 'list-type.* 403 ')"
}

@test "parts can be kept equal, and few" {
	head -c 21000000 /dev/zero >large
	start_proxy
	DSVER_S3_PART_MIB=5 DSVER_S3_MAX_PARTS=10 dsver save "$DS" - < <(cat large)
	same "$(part_sizes)" "$(lines 28480 5242880)"
	forget_requests
	truncate -s 60000000 large
	DSVER_S3_PART_MIB=5 DSVER_S3_MAX_PARTS=10 dsver save "$DS" large
	at_most "$(requests partNumber)" 10
	DSVER_S3_MAX_PARTS=many refused 2 DSVER_S3_MAX_PARTS dsver resolve "$DS"
}

@test "NotImplemented may come as a 400" {
	start_proxy --fault 'status=400:NotImplemented,match=^POST.*delete|^if-none-match|^x-amz-copy-source'
	put one
	put two
	dsver restore "$DS" --version latest~1
	dsver prune "$DS" --keep-last 1
	same "$(dsver load "$DS" -) $(stored | grep -c /data$)" "one 1"
}

@test "versions that a lifecycle rule has sent to Glacier are listed and pruned" {
	for day in 1 2 3 4; do put "$day" --version "$(on "$day")"; done
	start_proxy --fault 'status=403:InvalidObjectState,match=^GET [^?]*2020-01-0[123]T'
	same "$(dsver list-versions "$DS" -l | grep -c 2020-01)" 4
	same "$(dsver list-versions "$DS" --json | jq -c .bytes | xargs)" "1 null null null"
	refused 5 InvalidObjectState dsver load "$DS" - --version "$(on 1)"
	dsver prune "$DS" --version "$(on 1)" --force
	dsver prune "$DS" --keep-last 2
	same "$(dsver list-versions "$DS")" "$(lines "$(on 4)" "$(on 3)")"
	same "$(stored | grep -c /data$)" 2
	# A writer that fences itself leaves the longest kind of tombstone.
	overwrite "$DS/.dsver/_manifests/$(on 3).jsonl" \
		$'{"format":1,"type":"tombstone","token":"0123456789abcdef","entries":0}\n'
	same "$(dsver list-versions "$DS" -l | grep -c 2020-01)" 1
}

@test "an access point's ARN is told of its alias" {
	refused 2 -s3alias dsver resolve s3://arn:aws:s3:us-east-1:1:accesspoint/name/data
}

@test "cold archives are listed, and cold manifests cost no object its life" {
	for day in 1 2 3; do put "$day" --version "$(on "$day")" --layout shared; done
	dsver prune "$DS" --version "$(on 1)" --archive
	start_proxy --fault 'status=403:InvalidObjectState,match=^GET [^?]*(2020-01-02T|\.tar\.zst)'
	same "$(dsver list-versions "$DS" --archived --json | jq -c '[.archived, .bytes]')" "[true,null]"
	dsver doctor "$DS" --read-only
	dsver prune "$DS" --keep-last 2 --dry-run
	run -0 dsver prune "$DS" --leftovers
	contains "$output" "left for the next prune"
	dsver prune "$DS" --archived --version "$(on 1)"
	directly dsver verify "$DS" --all
}
