# shellcheck shell=bash
# The programs that tests and benchmarks fetch for themselves, and the sealed environment in which
# they all run. Set TEST_TOOLS to share the fetched programs between checkouts.

PROJECT=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
export PROJECT TEST_TOOLS=${TEST_TOOLS:-$PROJECT/.cache/tools}

# install_once NAME COMMAND...: runs COMMAND to fill $TEST_TOOLS/NAME, unless that has been done.
install_once() (
	set -e
	mkdir -p "$TEST_TOOLS"
	exec 9>"$TEST_TOOLS/$1.lock"
	flock 9
	[[ ! -e $TEST_TOOLS/$1.installed ]] || exit 0
	rm -rf "${TEST_TOOLS:?}/$1"
	"${@:2}" >&2 9>&- && touch "$TEST_TOOLS/$1.installed"
)

# conda_create DIR PACKAGE...: fails with 77, for "skipped", where there is no micromamba.
conda_create() {
	command -v micromamba >/dev/null || return 77
	micromamba create -q -y -p "$1" --override-channels -c conda-forge "${@:2}"
}

# conda_tool NAME PACKAGE...: installs into $TEST_TOOLS/NAME.
conda_tool() { install_once "$1" conda_create "$TEST_TOOLS/$1" "${@:2}"; }

# seal_environment HOME: leaves nothing that could lead a program to a real account or service.
seal_environment() {
	local name
	for name in $(compgen -e); do
		case ${name^^} in
		AWS_* | AZURE_* | ARM_* | IDENTITY_* | MSI_* | GOOGLE_* | GCE_* | CLOUDSDK_* | \
			STORAGE_EMULATOR_* | DATABRICKS_* | HADOOP_* | KRB5* | DSVER_* | SSH_* | XDG_* | \
			*_PROXY | NO_COLOR | SSL_CERT_* | *_CA_BUNDLE) unset "$name" ;;
		esac
	done
	mkdir -p "$1"
	# Past any version manager's wrapper, which would take longer than most tests do.
	PATH=$(python3 -c 'import os, sys; print(os.path.dirname(sys.executable))'):$PATH
	export HOME=$1 LC_ALL=C.UTF-8
	# Nothing listens on port 1, so a default that a test forgot to override goes nowhere.
	local nowhere=http://127.0.0.1:1
	export AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=$nowhere
	export AZURE_POD_IDENTITY_AUTHORITY_HOST=$nowhere AZURE_AUTHORITY_HOST=$nowhere
	export NO_GCE_CHECK=true GCE_METADATA_HOST=127.0.0.1:1 STORAGE_EMULATOR_HOST=$nowhere
	export HADOOP_CONF_DIR=$1/no-hadoop
	export DO_NOT_TRACK=1 KEDRO_DISABLE_TELEMETRY=true DVC_NO_ANALYTICS=1 RAY_USAGE_STATS_ENABLED=0
}
