# shellcheck shell=bash
# What the tests of the Google Cloud Storage back end share.

load ../../helper
load ../../proxy

# Should a test stray towards a real host, the fake stands in the way as its proxy, and refuses.
gcs_setup() {
	standard_setup
	export FAKE=$TEST_UPSTREAM
	export http_proxy=$FAKE https_proxy=$FAKE no_proxy=127.0.0.1
}

setup() { gcs_setup; }

teardown() { stop_proxy; }

# in_bucket NAME: moves $ROOT and $DS there. tests/servers/fakes/gcs.py describes the buckets.
in_bucket() {
	ROOT=gs://$1/${ROOT##*/}
	export DS=$ROOT/data
}

# fails PART COMMAND...: storetool fails so.
fails() { refused 2 "$1" storetool "${@:2}"; }

# canned FILE STATUS BODY [HEADER...]: for the proxy's fault "reply".
canned() { { printf '%s\n' "$2" "${@:4}" "" && printf %s "$3"; } >"$1"; }

# Just over one part.
make_large() { head -c 9000000 /dev/urandom >large; }

holds_large() { storetool get "$1" | cmp - large; }

# make_key FILE: a new private key, which the fake knows by that name.
make_key() {
	openssl genrsa -out "$1" 2048 2>/dev/null
	openssl rsa -in "$1" -noout -modulus | cut -d= -f2 |
		curl -fsS -X PUT --data-binary @- "$TEST_UPSTREAM/keys/${1##*/}"
}

# These print credentials files that lead to the fake.

# user_account NAME [MEMBERS]
user_account() {
	printf '{"type": "authorized_user", "client_id": "client", "client_secret": "client-secret",
		"refresh_token": "refresh-secret-%s", "token_uri": "%s/token"%s}' "$1" "$FAKE" "${2:+, $2}"
}

# service_account KEY_FILE [KEY_ID]
service_account() {
	printf '{"type": "service_account", "client_email": "robot@example.test", "project_id": "p",
		"private_key": "%s", "private_key_id": "%s", "token_uri": "%s/token"}' \
		"$(awk '{ printf "%s\\n", $0 }' "$1")" "${2:-${1##*/}}" "$FAKE"
}

# external_account SOURCE [MEMBERS]
external_account() {
	printf '{"type": "external_account", "audience": "//iam.googleapis.com/projects/1/pool",
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url": "%s/v1/token", "credential_source": %s%s}' "$FAKE" "$1" "${2:+, $2}"
}

# acting_as NAME: the member that names a service account to impersonate.
acting_as() {
	printf '"service_account_impersonation_url": "%s"' \
		"$FAKE/v1/projects/-/serviceAccounts/$1@example.test:generateAccessToken"
}
