# shellcheck shell=bash
# What the S3 servers share: one pair of keys, and a bucket named "test".

access_key=testkey secret_key=testsecret

s3_request() {
	curl -fsS --noproxy '*' -m 60 --aws-sigv4 aws:amz:us-east-1:s3 -u "$access_key:$secret_key" \
		-H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
}

# make_bucket ENDPOINT: a server may answer before it can store anything, so this tries a write.
make_bucket() {
	{ s3_request -I "$1/test" || s3_request -X PUT "$1/test"; } &&
		s3_request -X PUT --data-binary x "$1/test/ready" &&
		s3_request -X DELETE "$1/test/ready"
}

# print_exports ENDPOINT
print_exports() {
	echo "export TEST_ROOT=s3://test AWS_ENDPOINT_URL=$1 AWS_REGION=us-east-1"
	echo "export AWS_ACCESS_KEY_ID=$access_key AWS_SECRET_ACCESS_KEY=$secret_key"
}
