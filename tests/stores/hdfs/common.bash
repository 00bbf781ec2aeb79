# shellcheck shell=bash
# What the tests of the HDFS back end share, on real and fake servers.
# shellcheck disable=SC2154  # bats sets stderr

load ../../helper
load ../../proxy
load ../../servers/lib/hdfs

setup() {
	standard_setup
	export STORETOOL_VERBOSE=1
}

teardown() { stop_proxy; }

# fails PART COMMAND...: storetool fails so.
fails() { refused 2 "$1" storetool "${@:2}"; }

# holds LOCATION TEXT
holds() { same "$(storetool get "$1")" "$2"; }

# create LOCATION TEXT: as a record is written.
create() { printf %s "$2" | storetool create "$1"; }

# Three parts.
make_large() { head -c 17000000 /dev/urandom >large; }

holds_large() { storetool get "$1" | cmp - large; }

# throws FILE STATUS CLASS [MESSAGE]: writes a RemoteException for the proxy's fault "reply".
throws() {
	printf '%s\n\n{"RemoteException":{"exception":"%s","javaClassName":"%s","message":"%s"}}' \
		"$2" "${3##*.}" "$3" "${4-}" >"$1"
}

# settings NAME=VALUE...: replaces the client's Hadoop settings.
settings() {
	export HADOOP_CONF_DIR=$PWD/conf
	mkdir -p conf
	properties "$@" >conf/hdfs-site.xml
}

# ask LOCATION OPERATION [CURL_OPTION...]: a request of another program's.
ask() {
	curl -fsS "${@:3}" \
		"$TEST_UPSTREAM/webhdfs/v1/${1#hdfs://test/}?user.name=$HADOOP_USER_NAME&op=$2"
}
