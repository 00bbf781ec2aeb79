# shellcheck shell=bash
# What the Azure servers share: one account, with a container named "test".

account=testaccount

# print_exports PORT
print_exports() {
	local upstream=http://127.0.0.1:$1
	echo "export AZURE_STORAGE_ACCOUNT=$account AZURE_STORAGE_SERVICE_ENDPOINT=$upstream/$account"
	echo "export TEST_UPSTREAM=$upstream PROXY_VARIABLE=AZURE_STORAGE_SERVICE_ENDPOINT"
	# Some locations name Azure's own hosts. Should the endpoint be ignored, this is a dead end.
	echo "export https_proxy=http://127.0.0.1:1 no_proxy=127.0.0.1"
}
