#!/usr/bin/env bats
# Each kind of login, and where the settings come from.
# shellcheck disable=SC2030,SC2031  # each test has its own environment

load common

save_and_load() {
	echo x >file
	dsver save "$DS" file
	dsver load "$DS" - | cmp - file
}

as_machine() {
	unset DATABRICKS_TOKEN
	export DATABRICKS_CLIENT_ID=$1 DATABRICKS_CLIENT_SECRET=${2:-robot-secret}
}

as_azure_principal() {
	unset DATABRICKS_TOKEN
	export AZURE_AUTHORITY_HOST=$DATABRICKS_HOST/ ARM_TENANT_ID=tenant
	export ARM_CLIENT_ID=$1 ARM_CLIENT_SECRET=${2:-robot-secret}
}

# fake_cli EXPIRY: a `databricks` that notes its arguments in cli.log.
fake_cli() {
	mkdir -p bin
	cat >bin/databricks <<-END
		#!/bin/sh
		echo "\$@" >>"$PWD/cli.log"
		echo '{"access_token": "dapi-owner-token", "token_type": "Bearer", "expiry": "$1"}'
	END
	chmod +x bin/databricks
	export DATABRICKS_CLI_PATH=$PWD/bin/databricks
}

@test "a missing setting is named" {
	refused 5 "DATABRICKS_HOST is not set" env -u DATABRICKS_HOST dsver resolve "$DS"
	unset DATABRICKS_TOKEN
	refused 5 "DATABRICKS_HOST is not set" env -u DATABRICKS_HOST dsver resolve "$DS"
	refused 5 "DATABRICKS_TOKEN is not set" dsver resolve "$DS"
	DATABRICKS_CLIENT_ID=robot refused 5 "DATABRICKS_CLIENT_SECRET is not set" dsver resolve "$DS"
	ARM_CLIENT_ID=a ARM_CLIENT_SECRET=b refused 5 "ARM_TENANT_ID is not set" dsver resolve "$DS"
}

@test "wrong settings are bad usage" {
	DATABRICKS_HOST=ftp://127.0.0.1:1 refused 2 "DATABRICKS_HOST must be" dsver resolve "$DS"
	DATABRICKS_CONFIG_PROFILE=none refused 2 "no profile named none" dsver resolve "$DS"
	DATABRICKS_AUTH_TYPE=basic refused 2 "of the type basic" dsver resolve "$DS"
}

@test "credentials of two kinds are refused, unless the type is named" {
	export DATABRICKS_CLIENT_ID=robot DATABRICKS_CLIENT_SECRET=robot-secret
	export DATABRICKS_TOKEN=dapi-reader-token
	refused 2 "DATABRICKS_TOKEN and DATABRICKS_CLIENT_ID" dsver resolve "$DS"
	DATABRICKS_AUTH_TYPE=oauth-m2m save_and_load
}

@test "a host is https unless it says otherwise, and may be copied from the browser" {
	DATABRICKS_HOST="$DATABRICKS_HOST/explore/data?o=123#job" save_and_load
	DATABRICKS_HOST=127.0.0.1:1 DSVER_RETRIES=0 \
		refused 7 "GET https://127.0.0.1:1/api/2.0/" dsver -v resolve "$DS"
}

@test "the workspace id goes along as a header, unless it is none" {
	start_proxy --fault 'status=403,match=^x-databricks-workspace-id: (42|none)$'
	refused 3 "" dsver resolve "$DS"
	DATABRICKS_WORKSPACE_ID=none refused 3 "" dsver resolve "$DS"
	DATABRICKS_WORKSPACE_ID=42 refused 5 "" dsver resolve "$DS"
	DATABRICKS_HOST="$DATABRICKS_HOST/?o=42#job" refused 5 "" dsver resolve "$DS"
	DATABRICKS_HOST="$DATABRICKS_HOST?a=acme&w=42" refused 5 "" dsver resolve "$DS"
}

@test "a host that serves several workspaces is asked for a token of its account" {
	as_machine robot
	export DATABRICKS_WORKSPACE_ID=42
	reply named 200 '{"oidc_endpoint": "http://127.0.0.1:1/oidc/accounts/acme"}'
	reply unnamed 200 '{"oidc_endpoint": "http://127.0.0.1:1/oidc/accounts/{account_id}"}'
	start_proxy --fault "reply=$PWD/named,match=databricks-config"
	plant "$ROOT/file"
	same "$(requests '/oidc/accounts/acme/v1/token 200')" 1
	start_proxy --fault "reply=$PWD/unnamed,match=databricks-config"
	refused 5 "DATABRICKS_ACCOUNT_ID is not set" dsver resolve "$DS"
	DATABRICKS_ACCOUNT_ID=acme plant "$ROOT/file"
	same "$(requests '/oidc/accounts/acme/v1/token 200')" 1
}

@test "a workspace with a host of its own gives its own tokens, described or not" {
	as_machine robot
	export DATABRICKS_WORKSPACE_ID=42 DATABRICKS_ACCOUNT_ID=acme
	start_proxy --fault 'status=404,nth=1,match=databricks-config'
	plant "$ROOT/one"
	plant "$ROOT/two"
	same "$(requests '/oidc/v1/token 200')" 2
}

@test "a service principal asks for all APIs, or for the scopes in its profile" {
	as_machine robot
	start_proxy --fault 'status=401,match=scope=all-apis$' \
		--fault 'status=503,match=scope=files%20sql$'
	export DSVER_RETRIES=0
	refused 5 "" dsver resolve "$DS"
	lines "[narrow]" "scopes = files, sql" >~/.databrickscfg
	DATABRICKS_CONFIG_PROFILE=narrow refused 7 "" dsver resolve "$DS"
}

@test "profiles are read as people save them, and inherit nothing" {
	{
		printf '\xef\xbb\xbf; made by hand\r\n[DEFAULT]\r\nhost = %s\r\n' "$DATABRICKS_HOST"
		printf 'token = dapi-owner-token\r\n[bare]\r\ntoken = dapi-owner-token\r\n'
		printf '[long]\r\n  host=%s\r\n  token=%02000d\r\n' "$DATABRICKS_HOST" 7
	} >~/.databrickscfg
	start_proxy --fault 'status=418,match=^authorization: Bearer 0{1999}7$'
	DATABRICKS_CONFIG_PROFILE=long refused 1 418 env -u DATABRICKS_TOKEN dsver resolve "$DS"
	unset DATABRICKS_HOST DATABRICKS_TOKEN
	save_and_load
	DATABRICKS_CONFIG_PROFILE=bare refused 5 "host in the profile bare" dsver resolve "$DS"
}

@test "the file can name its default profile, and the environment wins over a profile" {
	lines "[__settings__]" "default_profile = mine" "[mine]" "host = $DATABRICKS_HOST" \
		"token = dapi-owner-token" >settings
	export DATABRICKS_CONFIG_FILE=$PWD/settings
	unset DATABRICKS_TOKEN
	refused 5 "DATABRICKS_TOKEN is not set" dsver resolve "$DS"
	unset DATABRICKS_HOST
	save_and_load
	DATABRICKS_CONFIG_PROFILE=mine DATABRICKS_TOKEN=dapi-reader-token \
		refused 5 "PERMISSION_DENIED" dsver save "$DS" - <<<y
}

@test "a service principal logs in once, at the workspace or at Entra ID" {
	start_proxy
	(as_machine robot && seq 20 | storetool seed "$ROOT")
	(as_azure_principal robot && seq 20 | storetool seed "$ROOT")
	same "$(requests '/oidc/v1/token 200') $(requests '/tenant/oauth2/token 200')" "1 1"
	same "$(requests '/put 200') $(requests)" "40 42"
}

@test "the address of Entra ID is https unless it says otherwise" {
	local host=${DATABRICKS_HOST#*//}
	as_azure_principal robot
	AZURE_AUTHORITY_HOST=$host DSVER_RETRIES=0 DSVER_TIMEOUT=2s \
		refused 7 "POST https://$host/tenant/oauth2/token" dsver -v resolve "$DS"
}

@test "a token that is rejected in mid-transfer is renewed, and no block is doubled" {
	noise file 5
	start_proxy
	as_machine brief
	storetool put "$ROOT/file" <file
	same "$(requests /create) $(requests '/add-block 200') $(requests /token)" "1 5 3"
	holds "$ROOT/file" file
}

@test "a profile without a secret asks the CLI, once while the token lasts" {
	fake_cli 2999-01-01T00:00:00.123456789+01:00
	unset DATABRICKS_TOKEN
	lines "[my profile]" "host = $DATABRICKS_HOST" >~/.databrickscfg
	seq 20 | DATABRICKS_CONFIG_PROFILE="my profile" storetool seed "$ROOT"
	DATABRICKS_AUTH_TYPE=databricks-cli plant "$ROOT/file"
	same "$(<cli.log)" "$(lines "auth token --profile=my profile" "auth token --host=$DATABRICKS_HOST")"
}

@test "a CLI that is missing or fails is a failed login" {
	export DATABRICKS_AUTH_TYPE=databricks-cli
	DATABRICKS_CLI_PATH=$PWD/none refused 5 "cannot run $PWD/none" dsver resolve "$DS"
	DATABRICKS_CLI_PATH=false refused 5 "databricks auth login" dsver resolve "$DS"
}

@test "no secret is shown, even if the server repeats it" {
	DATABRICKS_TOKEN=dapi-hush-hush refused 5 "Invalid access token" dsver -v resolve "$DS"
	# shellcheck disable=SC2154
	lacks "$stderr" hush
	local login
	for login in as_machine as_azure_principal; do
		(
			"$login" robot hush-hush
			refused 5 "invalid_client" dsver -v resolve "$DS"
			lacks "$stderr" hush
		)
	done
}

@test "a host alone uses the CLI's login, and azure-cli the other CLI's" {
	fake_cli 2999-01-01T00:00:00Z
	unset DATABRICKS_TOKEN
	plant "$ROOT/file"
	same "$(<cli.log)" "auth token --host=$DATABRICKS_HOST"
	lines '#!/bin/sh' "echo '{\"accessToken\": \"dapi-owner-token\", \"expires_on\": 4000000000}'" >bin/az
	chmod +x bin/az
	PATH=$PWD/bin:$PATH DATABRICKS_CLI_PATH=false DATABRICKS_AUTH_TYPE=azure-cli plant "$ROOT/other"
}
