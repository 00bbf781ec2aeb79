#!/usr/bin/env bats
# Each source of AWS credentials. The proxy plays the metadata services, and MinIO checks the keys.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load common

KEYS=$'aws_access_key_id = testkey\naws_secret_access_key = testsecret'

# Takes the keys out of the environment, and the files' text from the arguments.
use_files() {
	unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
	mkdir -p ~/.aws
	printf '%s\n' "${1-}" >~/.aws/config
	printf '%s\n' "${2-}" >~/.aws/credentials
}

# Real temporary credentials, as MinIO's STS words them.
session_xml() {
	curl -fsS --aws-sigv4 aws:amz:us-east-1:sts -u testkey:testsecret "$MINIO/" \
		-d 'Action=AssumeRole&Version=2011-06-15'
}

# session_json TOKEN_KEY
session_json() {
	session_xml | grep -oP '<(AccessKeyId|SecretAccessKey|SessionToken|Expiration)>[^<]*' |
		jq -Rn --arg token "$1" '[inputs | capture("<(?<key>.*)>(?<value>.*)")
			| .key |= sub("SessionToken"; $token)] | from_entries'
}

@test "no credentials, half of them or wrong ones are denied, and never not found" {
	AWS_SECRET_ACCESS_KEY=wrong fails "[denied] cannot read $ROOT/no: SignatureDoesNotMatch" get "$ROOT/no"
	AWS_ACCESS_KEY_ID=wrong fails "[denied]" exists "$ROOT/no"
	AWS_SECRET_ACCESS_KEY='' fails "the secret access key is missing" list "$ROOT"
	AWS_PROFILE=typo fails "[denied] AWS_PROFILE names the profile typo" list "$ROOT"
	use_files
	fails "[denied] cannot list $ROOT: found no AWS credentials" list "$ROOT"
	contains "$stderr" "set AWS_ACCESS_KEY_ID"
}

@test "a public bucket is read without credentials" {
	local bucket
	bucket=$(new_bucket)
	plant "s3://$bucket/file" open
	s3_request -X PUT "$MINIO/$bucket?policy=" -d '{"Version": "2012-10-17", "Statement": [{"Effect":
		"Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::'"$bucket"'/*"}]}'
	use_files
	export AWS_NO_SIGN_REQUEST=true
	same "$(storetool get "s3://$bucket/file")" open
	fails "[denied]" get "$ROOT/file"
}

@test "the environment comes before the credentials file, and that before the config file" {
	use_files "[default]"$'\n'"$KEYS"
	reads
	use_files "[default]"$'\n'"$KEYS" "[default]"$'\n'"${KEYS/testkey/wrong}"
	fails InvalidAccessKeyId get "$ROOT/file"
	AWS_ACCESS_KEY_ID=testkey AWS_SECRET_ACCESS_KEY=testsecret reads
}

@test "a profile saved on Windows gives the keys, a long token and the endpoint" {
	local id secret token
	read -r id secret token < <(session_json T | jq -r '"\(.AccessKeyId) \(.SecretAccessKey) \(.T)"')
	use_files $'\xef\xbb\xbf[profile work]\r\nservices = local # ours\r\nendpoint_url = http://127.0.0.1:1\r
[services local]\r\ns3 =\r\n  endpoint_url = '"$MINIO"$'\r' \
		"$(printf '%s\r\n' '[work]' "aws_access_key_id=$id" "aws_secret_access_key=$secret" \
			"aws_session_token=$token")"
	AWS_ENDPOINT_URL='' AWS_PROFILE=work reads
	AWS_ENDPOINT_URL=http://127.0.0.1:1 AWS_ENDPOINT_URL_S3=$MINIO AWS_PROFILE=work reads
}

@test "a role is assumed with the keys of its source, which must have some" {
	use_files "[default]
role_arn = arn:aws:iam::1:role/reader
source_profile = base
external_id = a&b
[profile ambient]
role_arn = arn:aws:iam::1:role/reader
credential_source = Environment
[profile loop]
role_arn = arn:aws:iam::1:role/reader
source_profile = pool
[profile pool]
role_arn = arn:aws:iam::1:role/reader
source_profile = loop" "[base]"$'\n'"$KEYS"
	start_proxy --fault 'status=403:AccessDenied,match=(?s)^GET.*Credential=testkey/' \
		--fault 'status=400:Throttling,nth=1,match=ExternalId=a%26b&Action=AssumeRole&'
	reads
	same "$(cut -d' ' -f1,3 "$PROXY_LOG")" "$(lines 'POST 400' 'POST 200' 'GET 206')"
	AWS_PROFILE=ambient fails "no source_profile or credential_source that gives" list "$ROOT"
	AWS_PROFILE=loop fails "goes in a circle" list "$ROOT"
}

@test "roles chain, each signing for the next" {
	canned agent 200 '{"AccessKeyId": "first", "SecretAccessKey": "s"}'
	canned inner 200 "<R><AssumeRoleResult><Credentials><AccessKeyId>testkey</AccessKeyId>
		<SecretAccessKey>testsecret</SecretAccessKey></Credentials></AssumeRoleResult></R>"
	use_files "[default]
role_arn = arn:aws:iam::1:role/outer
source_profile = inner
[profile inner]
role_arn = inner
credential_source = EcsContainer"
	start_proxy --fault 'reply=agent,match=/agent$' --fault 'reply=inner,match=(?s)=first/.*RoleArn=inner'
	AWS_CONTAINER_CREDENTIALS_FULL_URI=$PROXY_URL/agent reads
	same "$(requests '^POST / 200')" 2
}

@test "a web identity is exchanged at STS, and its token is never shown" {
	canned sts 200 "$(session_xml | sed 's/AssumeRole/&WithWebIdentity/g')"
	canned bad 400 "<ErrorResponse><Error><Code>No</Code><Message>forged.jwt</Message></Error></ErrorResponse>"
	use_files
	export AWS_WEB_IDENTITY_TOKEN_FILE=token AWS_ROLE_ARN=arn:role
	start_proxy --fault 'reply=sts,match=^WebIdentityToken=signed.jwt&.*RoleArn=arn%3Arole' \
		--fault 'reply=bad,match=forged'
	fails "[denied] cannot list $ROOT: cannot read token" list "$ROOT"
	echo forged.jwt >token
	fails "[denied] cannot list $ROOT: cannot assume the role arn:role: No: ***" list "$ROOT"
	echo signed.jwt >token
	reads
}

@test "a credential_process is asked again when its keys expire in mid-transfer" {
	session_json SessionToken >second
	echo '{"Version": 1, "AccessKeyId": "testkey", "SecretAccessKey": "testsecret"}' >'the keys'
	use_files "[default]"$'\n'"credential_process = sh -c 'cat \"\$0\"; cp second \"\$0\"' 'the keys'"
	make_large
	start_proxy --fault 'status=400:ExpiredToken,match=(?s)partNumber=2.*Credential=testkey/'
	storetool put "$ROOT/large" <large
	same "$(replies 400)" 1
	holds_large "$ROOT/large"
}

@test "a failing or babbling credential_process is explained" {
	use_files "[default]
credential_process = false
[profile babble]
credential_process = echo hunter2"
	fails "[denied] cannot list $ROOT: credential_process of profile default: false exited" list "$ROOT"
	AWS_PROFILE=babble fails "not JSON" list "$ROOT"
	lacks "$stderr" hunter2
}

@test "a container's agent gives keys for its token" {
	canned keys 200 "$(session_json Token)"
	use_files
	start_proxy --fault 'reply=keys,match=(?s)^GET /agent$.*^authorization: ticket$'
	echo ticket >token
	export AWS_CONTAINER_CREDENTIALS_FULL_URI=$PROXY_URL/agent
	AWS_CONTAINER_AUTHORIZATION_TOKEN=ticket reads
	AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=token reads
	fails "[denied]" get "$ROOT/file"
}

@test "an instance's role is found with a session or without, and past any proxy" {
	canned session 200 ticket
	canned role 200 worker
	canned keys 200 "$(session_json Token)"
	use_files
	local roles=/latest/meta-data/iam/security-credentials/ ticket='.*^x-aws-ec2-metadata-token: ticket$'
	start_proxy --fault 'reply=session,match=(?s)^PUT /latest/api/token$.*ttl-seconds' \
		--fault "reply=role,match=(?s)$roles\$$ticket" --fault "reply=keys,match=(?s)${roles}worker\$$ticket"
	AWS_EC2_METADATA_SERVICE_ENDPOINT=$PROXY_URL fails "found no AWS credentials" get "$ROOT/file"
	same "$(requests)" 0
	export AWS_EC2_METADATA_SERVICE_ENDPOINT=$PROXY_URL AWS_EC2_METADATA_DISABLED=false
	AWS_ENDPOINT_URL=${MINIO/127.0.0.1/localhost} no_proxy=localhost http_proxy=http://127.0.0.1:1 reads

	start_proxy --fault 'status=405,match=^PUT' --fault "reply=role,match=$roles\$" \
		--fault "reply=keys,match=${roles}worker\$"
	AWS_EC2_METADATA_SERVICE_ENDPOINT=$PROXY_URL reads
	AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:1 fails "found no AWS credentials" get "$ROOT/file"
}

@test "a credential_process may go on over several lines" {
	cat >helper <<-'END'
		[ "$*" = "--url=https://x --profile x" ] &&
			echo '{"Version": 1, "AccessKeyId": "testkey", "SecretAccessKey": "testsecret"}'
	END
	use_files $'[default]\ncredential_process = sh helper\n  --url=https://x\n  --profile x'
	reads
	use_files $'[default]\nregion = us-east-1\n  aws_secret_access_key hunter2'
	AWS_REGION='' AWS_DEFAULT_REGION='' fails "the region goes on" list "$ROOT"
	lacks "$stderr" hunter2
}

@test "variables from an env file work, and reach a child as they were" {
	AWS_ACCESS_KEY_ID='"testkey"' AWS_SECRET_ACCESS_KEY=$'testsecret\r' AWS_SESSION_TOKEN=$'\r' \
		AWS_ENDPOINT_URL="'$MINIO'"$'\r' AWS_REGION='"us-east-1"' DSVER_RETRIES=$'1\r' reads
	AWS_REGION=$'"us-east-1"\r' dsver run "$ROOT/ds" -- \
		sh -c 'printf %s "$AWS_REGION" >seen; exit 1' || true
	same "$(<seen)" $'"us-east-1"\r'
}

@test "quotes around DSVER_SSH go, unless they hold a program's name together" {
	printf '#!/bin/sh\necho "got $1" >&2; exit 255\n' | tee carrier >'my carrier'
	chmod +x carrier 'my carrier'
	DSVER_SSH=$'"./carrier \'-a b\'"\r' refused 7 "got -a b" dsver resolve ssh://edge/data
	DSVER_SSH='"./my carrier"' refused 7 "got edge" dsver resolve ssh://edge/data
	DSVER_SSH='"my carrier"' PATH=$PATH:$PWD refused 7 "got edge" dsver resolve ssh://edge/data
	DSVER_SSH='"./my carrier" "-a b"' refused 7 "got -a b" dsver resolve ssh://edge/data
}

@test "a profile with a session of the AWS CLI acts as that, or as nobody" {
	canned keys 200 "$(session_json Token)"
	use_files $'[profile sso]\nsso_session = company\n[profile login]\nlogin_session = arn:me' "[sso]"$'\n'"$KEYS"
	start_proxy --fault 'reply=keys,match=^GET /agent$'
	export AWS_CONTAINER_CREDENTIALS_FULL_URI=$PROXY_URL/agent PATH=$PWD:$PATH
	lines '#!/bin/sh' 'echo "$@$AWS_CONTAINER_CREDENTIALS_FULL_URI" >>aws.log' 'cat session' >aws
	chmod +x aws
	AWS_PROFILE=sso fails "aws sso login --profile sso" get "$ROOT/file"
	AWS_PROFILE=login fails "aws login --profile login" get "$ROOT/file"
	same "$(requests)" 0
	session_json SessionToken | jq '.Version = 1' >session
	AWS_PROFILE=login reads
	same "$(tail -n 1 aws.log)" "configure export-credentials --format process --profile=login"
}
