#!/usr/bin/env bats

load common

# deny_deleting PATTERN: prints the settings of a session that may do all else.
deny_deleting() {
	curl -fsS --aws-sigv4 aws:amz:us-east-1:sts -u testkey:testsecret "$MINIO/" -o session \
		-d 'Action=AssumeRole&Version=2011-06-15' --data-urlencode 'Policy={"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*"},
		{"Effect": "Deny", "Action": "s3:DeleteObject", "Resource": "arn:aws:s3:::test/'"$1"'"}]}'
	part() { grep -oP "(?<=<$1>)[^<]*" session; }
	lines "AWS_ACCESS_KEY_ID=$(part AccessKeyId)" "AWS_SECRET_ACCESS_KEY=$(part SecretAccessKey)" \
		"AWS_SESSION_TOKEN=$(part SessionToken)"
}

@test "a prune that may not delete payloads, outcomes or objects changes nothing" {
	local before pattern settings
	put 1 --layout packed && put 2
	before=$(stored)
	for pattern in '*Z/data*' '*/_manifests/*' '*/_objects/*'; do
		mapfile -t settings < <(deny_deleting "$pattern")
		refused 5 "no version of" env "${settings[@]}" dsver prune "$DS" --keep-last 1
		same "$(stored)" "$before"
	done
}

@test "a task that begins just before the seal stops the commit, and can be run again" {
	local job committer
	job=$(dsver begin "$DS")
	echo 1 | dsver save "$job" - --task early
	start_proxy --fault "hold=$PWD/go,match=^PUT [^ ]*_sealing"
	dsver commit "$job" 2>said 3>&- &
	committer=$!
	eventually test -e go.held
	run -1 directly dsver save "$job" --task late --exec -- false
	touch go
	exits 4 "$committer"
	contains "$(<said)" "task late"
	same "$(echo 2 | dsver save "$job" - --task late)" won
	dsver commit "$job"
}
