#!/usr/bin/env bats
# s3://PROFILE@bucket, with a second MinIO as the other provider. Both have a bucket named "test".
# shellcheck disable=SC2154  # lib/s3.bash sets the keys, and bats stderr
load common

setup_file() {
	FAR_URL=$("$PROJECT/tests/servers/minio" start "$BATS_FILE_TMPDIR/far" | grep -o 'http://[^ ]*')
	export FAR_URL
}

teardown_file() { "$PROJECT/tests/servers/minio" stop "$BATS_FILE_TMPDIR/far"; }

# profile NAME ENDPOINT
profile() {
	lines "[profile $1]" "endpoint_url = $2" "region = us-east-1" \
		"aws_access_key_id = $access_key" "aws_secret_access_key = $secret_key" >>"$AWS_CONFIG_FILE"
}

setup() {
	standard_setup
	export AWS_CONFIG_FILE=$HOME/config
	profile near "$AWS_ENDPOINT_URL"
	profile far "$FAR_URL"
	NEAR=${DS/:\/\//://near@} FAR=${DS/:\/\//://far@}
	tree src a=1 b=2
}

# Runs a command with the other provider as the usual one.
over_there() { AWS_ENDPOINT_URL=$FAR_URL "$@"; }

@test "one copy mirrors to the same bucket and path at another provider, and never copies on a server" {
	put one --tag prod
	put two
	export AWS_ENDPOINT_URL=$FAR_URL
	start_proxy --fault 'status=400:Copied,match=^x-amz-copy-source:'
	dsver copy "$NEAR" "$DS" --all
	same "$(requests ' status')" 0
	same "$(dsver load "$FAR" - --version prod)" one
	same "$(dsver list-versions "$FAR")" "$(dsver list-versions "$NEAR")"
	# The mirror's ledger knows its source by any spelling.
	forget_requests
	profile again "$PROXY_URL"
	profile also "$(sed -n 's/^endpoint_url = //p;T;q' "$AWS_CONFIG_FILE")"
	silent dsver copy "${NEAR/near@/also@}" "${FAR/far@/again@}" --all
	same "$(requests '^PUT')" 0
}

@test "a place holds another only on the same server" {
	put one
	refused 2 "lies under the root" dsver copy -r "$ROOT" "${NEAR%/*}/copies" --all
	dsver copy -r "$ROOT" "${FAR%/*}" --all
	same "$(dsver load "$FAR" -)" one
	plant "$ROOT/raw/file"
	refused 1 "holds the dataset" dsver save "${NEAR%/*}/raw/kept" "$ROOT/raw"
	dsver save "${FAR%/*}/raw/kept" "$ROOT/raw"
}

@test "the environment's login, region and endpoint are not the profile's" {
	start_proxy
	AWS_SECRET_ACCESS_KEY=wrong AWS_SESSION_TOKEN=stale AWS_REGION=not.one AWS_PROFILE=absent \
		AWS_ENDPOINT_URL_S3=$PROXY_URL AWS_NO_SIGN_REQUEST=true dsver save "$FAR" src
	same "$(requests)" 0
	over_there dsver verify "$DS"
}

@test "a profile that is missing, or has no login, gets no other" {
	start_proxy
	lines "[profile bare]" "endpoint_url = $PROXY_URL" >>"$AWS_CONFIG_FILE"
	refused 5 "the profile absent, which does not exist" dsver save s3://absent@test/data src
	refused 5 "the profile default, which does not exist" dsver save s3://default@test/data src
	refused 5 "profile bare has no credentials" dsver save s3://bare@test/data src
	same "$(requests)" 0
}

@test "keys in a URL are refused, and not printed" {
	for keys in KEY:hush KEY:hush/hush KEY%3Ahush :hush ""; do
		for command in "resolve s3://$keys@test/data" "save $DS s3://$keys@test/data"; do
			# shellcheck disable=SC2086
			refused 2 profile dsver -v $command
			lacks "$stderr" hush
		done
	done
}

@test "other programs, lineage and baselines do not see the profile" {
	version=$(dsver save "$FAR" src)
	same "$(dsver resolve "$FAR" --path)" "$DS/$version/data"
	same "$(dsver resolve "$FAR" --files)" "$(lines "$DS/$version/data/"{a,b})"
	same "$(dsver show "$FAR" --json | jq -r .path)" "$DS/$version/data"
	dsver restore "$FAR" --version "$version" --rewrite
	dsver copy "$FAR" local/data
	same "$(dsver show local/data --json | jq -r .origin.dataset)" "$DS"
	dsver load "$FAR" folder
	echo theirs >src/a && dsver save "$FAR" src --force
	echo ours >folder/b
	over_there refused 4 "load --update" dsver save "$DS" folder
}

@test "a folder is saved to the provider that it was last loaded from" {
	dsver save "$NEAR" src
	dsver copy "$NEAR" "$FAR"
	dsver load "$NEAR" folder
	dsver load "$FAR" folder --force
	echo new >folder/a
	dsver save folder
	same "$(dsver list-versions "$FAR" | wc -l) $(dsver list-versions "$NEAR" | wc -l)" "2 1"
}

@test "a folder's baseline from one provider does not stand in for the bytes at another" {
	for layout in plain shared packed; do
		dsver save "$NEAR$layout" src --layout "$layout"
		dsver load "$NEAR$layout" "$layout"
		dsver save "$FAR$layout" "$layout" --layout "$layout" --if-changed
		dsver load "$FAR$layout" "$layout.out"
		diff -r src "$layout.out"
	done
}

@test "a lock file gets no profile, and cannot choose one" {
	dsver save "$FAR" src
	run -0 dsver pin "$FAR" data
	contains "$output" "add s3://far@test to DSVER_TRUSTED_HOSTS"
	lacks "$(<dsver.lock)" far@
	DSVER_TRUSTED_HOSTS=s3://far@test dsver pull
	same "$(<data/a)" "$(<src/a)"
	DSVER_TRUSTED_HOSTS=s3://far@test dsver save local/made src --inputs dsver.lock
	same "$(dsver show local/made --json | jq -r '.inputs[0].dataset')" "$DS"

	rm -r data
	sed -i 's|s3://|&far@|' dsver.lock
	refused 5 "only a lock file or a record names the profile" dsver pull
	DSVER_TRUSTED_HOSTS=s3://far@other refused 5 "add s3://far@test" dsver pull
	DSVER_TRUSTED_HOSTS=s3://test over_there dsver pull
}

@test "the record of an archive cannot choose a profile" {
	old=$(put one)
	put two
	dsver prune "$DS" --keep-last 1 --archive-to "${FAR%/*}/vault"
	refused 5 "add s3://far@test" dsver load "$DS" - --version "$old"
	same "$(DSVER_TRUSTED_HOSTS=s3://far@test dsver load "$DS" - --version "$old")" one
}

@test "a clone at the same bucket and path of another provider leaves the original's archives" {
	old=$(put one)
	put two
	dsver prune "$NEAR" --keep-last 1 --archive-to vault
	for key in $(stored); do
		storetool get "$DS/$key" | over_there storetool put "$DS/$key"
	done
	run -0 dsver prune "$FAR" --archived --version "$old"
	contains "$output" "was made for a dataset in another place, so it stays"
	same "$(dsver load "$DS" - --version "$old")" one
	dsver prune "$DS" --archived --version "$old"
	silent find vault -type f
}
