#!/usr/bin/env bats
# Application default credentials: each step, each type of file, and renewal.
# shellcheck disable=SC2154  # bats sets stderr

load common

setup_file() { make_key "$BATS_FILE_TMPDIR/login-key"; }

setup() {
	gcs_setup
	in_bucket private
	KEY=$BATS_FILE_TMPDIR/login-key
	export CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=$FAKE/storage/v1/ GCE_METADATA_HOST=${FAKE#*//}
	export GOOGLE_APPLICATION_CREDENTIALS=$PWD/account.json STORETOOL_VERBOSE=1
	unset STORAGE_EMULATOR_HOST
}

# via OPTION...: sends both storage and logins through the proxy.
via() {
	export STORAGE_EMULATOR_HOST=$TEST_UPSTREAM
	start_proxy "$@"
	unset STORAGE_EMULATOR_HOST
	FAKE=$PROXY_URL GCE_METADATA_HOST=${PROXY_URL#*//}
	CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=$PROXY_URL
}

# Every secret of the fake has this in it, and a signed assertion starts so.
shows_no_secret() { lacks "$1" -secret && lacks "$1" eyJ; }

writes() {
	run -0 storetool put "$ROOT/$RANDOM" <<<hello
	shows_no_secret "$output"
}

# denied PART: a write is refused so.
denied() {
	fails "[denied]" put "$ROOT/file" <<<hello
	contains "$stderr" "$1" && shows_no_secret "$stderr"
}

@test "a user logs in once for many requests" {
	via
	user_account alice >account.json
	seq 50 | storetool seed "$ROOT"
	same "$(requests '^POST /token')" 1
	same "$(requests)" 51
}

@test "a token service that is busy is asked again, even if it says so with a 400" {
	canned busy 400 '{"error": "temporarily_unavailable"}'
	via --fault reply=busy,nth=1
	user_account alice >account.json
	writes
	same "$(requests '^POST /token')" 2
}

@test "a file may have a byte-order mark, CRLF and a long token" {
	{ printf '\xef\xbb\xbf' && user_account "$(printf '%02000d' 0)"; } | sed 's/$/\r/' >account.json
	writes
}

@test "the project to charge comes from the file, or else from the environment first" {
	via --fault 'status=403,match=^x-goog-user-project: unpaid$'
	user_account alice '"quota_project_id": "unpaid"' >account.json
	denied "HTTP status 403"
	GOOGLE_CLOUD_QUOTA_PROJECT=paid writes
}

@test "a service account signs its assertion, and another key is refused" {
	service_account "$KEY" >account.json
	writes
	openssl genrsa -out stranger 2048 2>/dev/null
	service_account stranger login-key >account.json
	denied "Invalid JWT Signature"
}

@test "an encrypted or broken key is refused, without a prompt" {
	openssl pkey -in "$KEY" -aes128 -passout pass:word -out locked
	service_account locked >account.json
	denied '"private_key" is not'
	head -n 5 "$KEY" >broken
	service_account broken >account.json
	denied '"private_key" is not'
}

@test "an external account trades a token from a file or a URL" {
	echo subject-secret-pod >subject
	external_account '{"file": "subject"}' >account.json
	writes
	external_account '{"url": "'"$FAKE"'/subject",
		"headers": {"Authorization": "Bearer ci-secret-token"},
		"format": {"type": "json", "subject_token_field_name": "value"}}' >account.json
	writes
	external_account '{"file": "absent"}' >account.json
	denied "cannot read absent"
}

@test "a workforce pool is told its project, or its client" {
	echo subject-secret-staff >subject
	local pool='"audience": "//iam.googleapis.com/locations/global/workforcePools/p"'
	external_account '{"file": "subject"}' "$pool"', "workforce_pool_user_project": "p"' >account.json
	writes
	user_account staff '"type": "external_account_authorized_user",
		"token_url": "'"$FAKE"'/v1/token", "token_uri": ""' >account.json
	writes
}

# impersonating NAME SOURCE
impersonating() {
	printf '{"type": "impersonated_service_account", "delegates": [], %s,
		"source_credentials": %s}' "$(acting_as "$1")" "$2"
}

@test "a user, a service account and an external account can each act as another" {
	echo subject-secret-pod >subject
	external_account '{"file": "subject"}' "$(acting_as reader)" >account.json
	denied "reader does not have access"
	impersonating reader "$(service_account "$KEY")" >account.json
	denied "reader does not have access"
	impersonating robot "$(user_account alice)" >account.json
	writes
	impersonating robot "$(user_account reader)" >account.json
	denied "PERMISSION_DENIED: Permission iam.serviceAccounts.getAccessToken"
}

@test "any other source of an external account is left to gcloud" {
	external_account '{"environment_id": "aws1", "url": "'"$FAKE"'/subject"}' >account.json
	curl -fsS -H 'Metadata-Flavor: Google' \
		"$FAKE/computeMetadata/v1/instance/service-accounts/default/token" | cut -d'"' -f4 >token
	mkdir bin
	lines '#!/bin/sh' 'echo "$*" >asked && cat token' >bin/gcloud
	chmod +x bin/gcloud
	PATH=$PWD/bin:$PATH writes
	same "$(<asked)" "auth application-default print-access-token"
	rm token
	PATH=$PWD/bin:$PATH denied "needs gcloud: gcloud exited with status 1"
}

@test "the named file comes first, then gcloud's, then the metadata server" {
	unset NO_GCE_CHECK
	denied "GOOGLE_APPLICATION_CREDENTIALS: cannot read $PWD/account.json"
	unset GOOGLE_APPLICATION_CREDENTIALS
	writes
	contains "$output" /computeMetadata/
	mkdir -p ~/.config/gcloud elsewhere
	user_account reader >~/.config/gcloud/application_default_credentials.json
	denied "roles/storage.objectUser"
	user_account alice >elsewhere/application_default_credentials.json
	CLOUDSDK_CONFIG=elsewhere writes
	lacks "$output" /computeMetadata/
	user_account alice >account.json
	GOOGLE_APPLICATION_CREDENTIALS=account.json writes
}

@test "a metadata server that is switched off, a stranger or gone means no credentials" {
	unset GOOGLE_APPLICATION_CREDENTIALS
	canned portal 200 '{"access_token": "from-a-stranger"}'
	via --fault reply=portal
	denied "found no Google credentials"
	same "$(requests)" 0
	unset NO_GCE_CHECK
	denied "found no Google credentials"
	same "$(requests)" 1
	GCE_METADATA_HOST=127.0.0.1:1 denied "gcloud auth application-default login"
}

@test "a busy metadata server is asked again, and one without an account says so" {
	unset GOOGLE_APPLICATION_CREDENTIALS NO_GCE_CHECK
	via --fault status=503,nth=1
	writes
	canned none 404 '' 'Metadata-Flavor: Google'
	via --fault reply=none
	denied "attach a service account"
}

@test "what is wrong with a file is named, and never quoted" {
	echo '{"refresh_token": refresh-secret-alice}' >account.json
	denied "is not JSON, at line 1"
	echo '[]' >account.json
	denied '"type" is missing'
	user_account alice '"type": "gdch_service_account"' >account.json
	denied 'type "gdch_service_account" are not supported'
	user_account alice '"client_id": 7' >account.json
	denied '"client_id" is missing'
	user_account alice '"universe_domain": "example.test"' >account.json
	denied '"universe_domain" can only be'
	user_account alice '"refresh_token": "revoked-secret-token"' >account.json
	denied "invalid_grant: Bad token ***"
}

@test "a token that is rejected in mid-transfer is replaced" {
	via
	user_account brief >account.json
	head -c 9000000 /dev/urandom >large
	DSVER_RETRIES=0 storetool put "$ROOT/large" <large
	forget_requests
	DSVER_RETRIES=0 holds_large "$ROOT/large"
	same "$(replies 401) $(requests '^POST /token')" "1 2"
}

@test "a token is replaced before it runs out" {
	via
	user_account fleeting >account.json
	make_large
	{ cat large && eventually grep -q ^PUT "$PROXY_LOG" && sleep 1.1; } | storetool put "$ROOT/large"
	contains "$(sed -n '/^PUT/ { n; p; q }' "$PROXY_LOG")" "POST /token"
	same "$(replies 401)" 0
}

@test "a token that is always rejected is tried once more, and no further" {
	via --fault 'status=401,match=/storage/'
	user_account alice >account.json
	denied "gcloud auth application-default login"
	same "$(requests /storage/)" 2
}

@test "an emulator is sent no credentials" {
	user_account alice >account.json
	STORAGE_EMULATOR_HOST=$FAKE denied "no credentials are sent"
	lacks "$stderr" /token
}

@test "a private certificate is trusted only where gcloud's setting names it" {
	openssl req -x509 -key "$KEY" -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -out certificate
	via --tls certificate "$KEY"
	user_account alice >account.json
	denied certificate
	export CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE=certificate
	make_large
	storetool put "$ROOT/large" <large
	holds_large "$ROOT/large"
}

@test "a metadata server that starts late is waited for" {
	unset GOOGLE_APPLICATION_CREDENTIALS NO_GCE_CHECK
	export PROXY_VARIABLE=GCE_METADATA_HOST
	start_proxy --away 1000
	plant "$ROOT/late"
}
