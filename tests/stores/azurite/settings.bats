#!/usr/bin/env bats
# The spellings of a location, and the logins that Azurite can check: keys and signatures.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and gives each test a subshell

load common

WEB=https://testaccount.blob.core.windows.net/test

@test "every spelling reaches the same blob" {
	local top
	for top in az://test abfs://test AZ://test@testaccount "$WEB" "${WEB/blob/dfs}" \
		abfs{,s}://test@testaccount.dfs.core.windows.net \
		wasb{,s}://test@testaccount.blob.core.windows.net; do
		reads "$top/$DIR/file"
	done
}

@test "only the path of an https URL is percent-decoded" {
	plant "$ROOT/a b" spaced
	plant "$ROOT/a%20b?c" literal
	same "$(storetool get "$WEB/$DIR/a%20b")" spaced
	same "$(storetool get "$WEB/$DIR/a%2520b%3Fc")" literal
	same "$(storetool get "$ROOT/a%20b?c")" literal
}

@test "a key works from either pair of variables and from a connection string" {
	local key=$AZURE_STORAGE_KEY endpoint=$AZURE_STORAGE_SERVICE_ENDPOINT
	unset AZURE_STORAGE_KEY AZURE_STORAGE_ACCOUNT
	AZURE_STORAGE_ACCOUNT_NAME=testaccount AZURE_STORAGE_ACCOUNT_KEY=$key reads
	unset AZURE_STORAGE_SERVICE_ENDPOINT
	AZURE_STORAGE_CONNECTION_STRING="AccountName=testaccount;AccountKey=$key;BlobEndpoint=$endpoint/;" reads
}

@test "a SAS works from a variable, a connection string and any URL" {
	unset AZURE_STORAGE_KEY
	AZURE_STORAGE_SAS_TOKEN=$TEST_SAS reads
	AZURE_STORAGE_SAS_TOKEN="?$TEST_SAS" reads
	AZURE_STORAGE_CONNECTION_STRING="BlobEndpoint=$AZURE_STORAGE_SERVICE_ENDPOINT;SharedAccessSignature=$TEST_SAS" reads
	reads "$WEB/$DIR/file?$TEST_SAS"
	reads "$ROOT/file?$TEST_SAS"
}

@test "the doctor does not put a SAS in the URL down to the environment" {
	run -0 dsver doctor "$ROOT/data?$TEST_SAS"
	contains "$output" "credentials: a SAS, from the URL"
}

@test "a SAS is enough to upload in blocks, copy, list and remove" {
	unset AZURE_STORAGE_KEY
	export AZURE_STORAGE_SAS_TOKEN=$TEST_SAS
	make_large
	storetool put "$ROOT/large" <large
	storetool copy "$ROOT/copy" "$ROOT/large"
	storetool get "$ROOT/copy" | cmp - large
	same "$(storetool list "$ROOT")" "$(lines copy file large)"
	storetool remove "$ROOT"
	silent storetool files "$ROOT"
}

@test "a SAS in the URL wins over a key, and appears in no message" {
	reads "$WEB/$DIR/file?$TEST_READING_SAS"
	fails "[denied] cannot write $WEB/$DIR/new: Authorization" touch "$WEB/$DIR/new?$TEST_READING_SAS"
	lacks "$stderr" "${TEST_READING_SAS#*sig=}"
	lacks "$stderr" 2099-01-01
	fails "[denied]" get "$WEB/$DIR/file?$TEST_EXPIRED_SAS"
	local bad
	for bad in "$WEB/../x" "$WEB/%00" "${WEB%test}Test/x" https://files.invalid/test/x "$WEB/x?#"; do
		fails "[usage]" get "$bad?$TEST_SAS"
		lacks "$stderr" "${TEST_SAS#*sig=}"
	done
}

@test "a signature that the server echoes is hidden" {
	canned echo 403 "<Error><Code>AuthenticationFailed</Code><Message>a+b/secret= a%2Bb/secret%3D</Message></Error>"
	start_proxy --fault reply=echo
	fails "AuthenticationFailed: *** ***" get "$ROOT/file?sv=1&sig=a%2Bb/secret%3D&sp=r"
	lacks "$stderr" secret
}

@test "a wrong key is denied, and never taken for a missing blob" {
	AZURE_STORAGE_KEY=$(echo the wrong key | base64)
	fails "[denied]" exists "$ROOT/file"
	fails "[denied]" list "$ROOT"
	fails "[denied]" remove "$ROOT"
	lacks "$stderr" "$AZURE_STORAGE_KEY"
}

@test "a public container is read with no login" {
	unset AZURE_STORAGE_KEY
	curl -fsS -X PUT -H 'Content-Length: 0' -H 'x-ms-blob-public-access: container' \
		"$AZURE_STORAGE_SERVICE_ENDPOINT/$DIR?restype=container&$TEST_SAS"
	plant "az://$DIR/file?$TEST_SAS" hello
	export AZURE_STORAGE_ANON=true
	reads "az://$DIR/file"
	same "$(storetool list "az://$DIR")" file
	fails "[denied]" touch "az://$DIR/new"
}

@test "a missing or malformed setting is named" {
	AZURE_STORAGE_KEY='not base64' fails "[usage] AZURE_STORAGE_KEY is not an account key" get "$ROOT/file"
	AZURE_STORAGE_CONNECTION_STRING=DefaultEndpointsProtocol=https \
		fails "AZURE_STORAGE_CONNECTION_STRING has neither" get "$ROOT/file"
	unset AZURE_STORAGE_KEY
	AZURE_STORAGE_SAS_TOKEN=sv=2020-02-10 fails "AZURE_STORAGE_SAS_TOKEN is not a shared" get "$ROOT/file"
	unset AZURE_STORAGE_ACCOUNT AZURE_STORAGE_SERVICE_ENDPOINT
	fails "AZURE_STORAGE_ACCOUNT is not set" get "$ROOT/file"
}
