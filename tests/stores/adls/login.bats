#!/usr/bin/env bats
# Each source of OAuth tokens, and their renewal. tests/servers/fakes/entra.py explains the clients.
# shellcheck disable=SC2119,SC2120,SC2154,SC2030,SC2031  # bats sets stderr, and gives each test a subshell

load ../azurite/common

# fake_az SCRIPT: leaves the CLI as the only source, and runs SCRIPT in its place.
fake_az() {
	unset AZURE_CLIENT_SECRET AZURE_CLIENT_ID AZURE_TENANT_ID
	mkdir -p bin
	printf '#!/bin/sh\necho "$*" >>az.log\n%s\n' "$1" >bin/az
	chmod +x bin/az
	PATH=$PWD/bin:$PATH
}

new_token() {
	curl -fsS -H 'Metadata: true' "$TEST_UPSTREAM/metadata/identity/oauth2/token" -G \
		-d api-version=2018-02-01 -d resource=https://storage.azure.com "$@" | cut -d'"' -f4
}

logins() { grep -c 'oauth2.* -> 200' <<<"$stderr"; }

@test "a service principal logs in once for many requests, and shows no secret" {
	run -0 --separate-stderr storetool seed "$ROOT" < <(seq 100)
	same "$(logins)" 1
	lacks "$stderr" secret
	lacks "$stderr" token-
}

@test "a wrong secret or tenant is denied, and half a login names what is missing" {
	AZURE_CLIENT_SECRET=mistaken-secret fails "[denied]" exists "$ROOT/file"
	contains "$stderr" "invalid_client: AADSTS7000215"
	lacks "$stderr" mistaken
	AZURE_TENANT_ID='other/../tenant' fails "Tenant not found" get "$ROOT/file"
	AZURE_TENANT_ID='' fails "AZURE_CLIENT_SECRET is set, but AZURE_TENANT_ID is not" get "$ROOT/file"
	AZURE_CLIENT_ID='' fails "but AZURE_CLIENT_ID is not" get "$ROOT/file"
}

@test "an identity without the role is denied, and is told of the role" {
	AZURE_CLIENT_ID=roleless fails "Storage Blob Data Contributor" exists "$ROOT/file"
	contains "$stderr" "[denied]"
	same "$(logins)" 1
	AZURE_CLIENT_ID=reader reads
	AZURE_CLIENT_ID=reader fails "[denied]" touch "$ROOT/new"
}

@test "a workload identity logs in with its file" {
	unset AZURE_CLIENT_SECRET
	export AZURE_FEDERATED_TOKEN_FILE=$PWD/assertion
	fails "[denied]" get "$ROOT/file"
	contains "$stderr" "AZURE_FEDERATED_TOKEN_FILE: cannot read"
	echo test-federated-token >assertion
	reads
}

@test "a managed identity logs in on App Service" {
	unset AZURE_CLIENT_SECRET
	export IDENTITY_ENDPOINT=$TEST_UPSTREAM/msi/token
	IDENTITY_HEADER=test-identity-header reads
	IDENTITY_HEADER=mistaken-header fails "[denied]" get "$ROOT/file"
	lacks "$stderr" mistaken
}

@test "a managed identity logs in on a machine, as the client that is named" {
	fake_az 'exit 1'
	export AZURE_POD_IDENTITY_AUTHORITY_HOST=$TEST_UPSTREAM/
	reads
	AZURE_CLIENT_ID=roleless fails AuthorizationPermissionMismatch get "$ROOT/file"
	AZURE_CLIENT_ID=updating DSVER_RETRIES=1 fails "[transient]" get "$ROOT/file"
	[[ ! -e az.log ]]
}

@test "the Azure CLI is asked where the machine has no identity" {
	fake_az "echo '{\"accessToken\": \"$(new_token)\", \"expires_on\": $((EPOCHSECONDS + 3000))}'"
	reads
	same "$(<az.log)" "account get-access-token --output json --resource https://storage.azure.com"
	fake_az "echo '{\"accessToken\": \"$(new_token)\", \"expiresOn\": \"2099-01-01 00:00:00.0\"}'"
	AZURE_POD_IDENTITY_AUTHORITY_HOST=$TEST_UPSTREAM AZURE_CLIENT_ID=unassigned reads
}

@test "with no source at all, the ways to log in are named" {
	fake_az 'exit 1'
	fails "[denied]" exists "$ROOT/file"
	contains "$stderr" "found no credentials for Azure"
	contains "$stderr" AZURE_STORAGE_CONNECTION_STRING
	fake_az 'echo {}'
	fails "az printed no access token" get "$ROOT/file"
}

@test "a token that is rejected in mid-transfer is replaced" {
	make_large
	AZURE_CLIENT_ID=revoked run -0 --separate-stderr storetool put "$ROOT/large" <large
	same "$(logins)" 2
	storetool get "$ROOT/large" | cmp - large
}

@test "a token is replaced before it expires" {
	make_large
	touch log
	# shellcheck disable=SC2094  # the input waits for what the command reports
	{ cat large && eventually grep -q 'PUT .* -> 201' log && sleep 1.1; } |
		AZURE_CLIENT_ID=brief storetool put "$ROOT/large" 2>log
	lacks "$(<log)" "-> 401"
	contains "$(sed -n '/PUT .* -> 201/ { n; p; q }' log)" oauth2
}

@test "a token that is always rejected is given up on" {
	start_proxy --fault status=401:InvalidAuthenticationInfo
	fails "[denied]" get "$ROOT/file"
	same "$(requests)" 2
}

@test "a guest gets a token for the tenant that the account names" {
	fake_az "case \$* in *'--tenant test-tenant') token=$(new_token) ;; *) token=$(new_token -d client_id=guest) ;; esac
		echo '{\"accessToken\": \"'\$token'\", \"expires_on\": $((EPOCHSECONDS + 3000))}'"
	reads
	same "$(wc -l <az.log)" 2
	AZURE_TENANT_ID=test-tenant reads
	same "$(wc -l <az.log)" 3
}

@test "the instance service is waited for while it starts, and its refusal is passed on" {
	fake_az 'exit 1'
	export AZURE_POD_IDENTITY_AUTHORITY_HOST=$TEST_UPSTREAM PROXY_VARIABLE=AZURE_POD_IDENTITY_AUTHORITY_HOST
	AZURE_CLIENT_ID=unassigned fails "Identity not found" get "$ROOT/file"
	start_proxy --fault status=404,times=2 --fault status=410,from=3,times=5
	reads
	start_proxy --away 1000
	reads
}

@test "an account that refuses startFrom is listed without it" {
	local version
	version=$(put x)
	start_proxy --fault status=400:InvalidQueryParameterValue,match=startFrom
	same "$(dsver resolve "$DS")" "$version"
	(($(replies 400)))
}
