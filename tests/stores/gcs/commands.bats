#!/usr/bin/env bats
# The commands, where Cloud Storage differs from other stores.
# shellcheck disable=SC2030,SC2031  # each test has its own environment

load common

@test "missing, denied, throttled and unreachable each have their exit status" {
	export DSVER_RETRIES=1
	refused 3 "$DS" dsver resolve "$DS"
	refused 3 gs://absent dsver resolve gs://absent/data
	refused 5 "Invalid Credentials" dsver resolve gs://private/data
	STORAGE_EMULATOR_HOST='' CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=$FAKE \
		refused 5 GOOGLE_APPLICATION_CREDENTIALS dsver resolve "$DS"
	start_proxy --fault status=429
	refused 7 429 dsver resolve "$DS"
	STORAGE_EMULATOR_HOST=http://127.0.0.1:1 refused 7 connect dsver resolve "$DS"
}

@test "a bucket whose requester pays names the setting that it needs" {
	canned unpaid 400 '{"error": {"errors": [{"reason": "required"}],
		"message": "Bucket is a requester pays bucket but no user project provided."}}'
	start_proxy --fault reply=unpaid
	refused 5 GOOGLE_CLOUD_QUOTA_PROJECT dsver resolve "$DS"
}

@test "a path is printed as gs://, which Spark can open, however it was spelt" {
	local version other=gcs://${DS#gs://}
	version=$(put x)
	same "$(dsver resolve "$other" --path)" "$DS/$version/data"
	contains "$(dsver begin "$other")" "$DS/.dsver/"
}

# more_requests_with_500_older LATEST: how many more it then takes to find that version.
more_requests_with_500_older() {
	local few
	forget_requests
	same "$(dsver resolve "$DS")" "$1" || return
	few=$(requests)
	seq -f '2020-01-01T00.00.00.%03gZ/data' 500 | directly storetool seed "$DS" || return
	forget_requests
	same "$(dsver resolve "$DS")" "$1" && echo $(($(requests) - few))
}

@test "the latest of 501 versions costs as many requests as the latest of 1" {
	start_proxy
	same "$(more_requests_with_500_older "$(put x)")" 0
}

@test "if the latest of 501 versions is years old, it costs one more round of listings" {
	start_proxy
	local more
	more=$(more_requests_with_500_older "$(put x --version "$(on 2)")")
	at_most "$more" 6
}

@test "every step of a version's life keeps to one change a second to a name" {
	in_bucket strict
	export DSVER_RETRIES=0
	tree files a=1
	local first job
	first=$(dsver save "$DS" files)
	job=$(dsver begin "$DS")
	dsver save "$job" files --task one
	dsver commit "$job"
	dsver tag "$DS" good --version "$first"
	dsver tag "$DS" good --force
	same "$(dsver prune "$DS" --version "$first")" "$first"
	silent storetool files "$DS/.dsver/_claims"
	dsver verify "$DS" --all
}

@test "an upload that the server drops starts again" {
	make_large
	start_proxy --fault 'status=410,nth=2,match=^PUT'
	dsver save "$DS" large
	same "$(requests '^POST .*uploadType=resumable')" 2
	dsver load "$DS" - | cmp - large
}

@test "a dataset that another tool brought from another store loads and restores" {
	tree files a=1
	local version path
	version=$(dsver save local/data files)
	while read -r path; do
		storetool put "$DS/$path" <"local/data/$path"
	done < <(storetool files local/data)
	dsver restore "$DS" --version "$version"
	dsver load "$DS" loaded --version "$version"
	diff -r files loaded
}

@test "a reader needs no more than leave to read" {
	in_bucket private
	export STORAGE_EMULATOR_HOST='' CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=$FAKE
	export GOOGLE_APPLICATION_CREDENTIALS=account.json
	user_account alice >account.json
	dsver save "$DS" - <<<hello
	user_account reader >account.json
	same "$(dsver load "$DS" -)" hello
	refused 5 roles/storage.objectUser dsver save "$DS" - <<<more
}
