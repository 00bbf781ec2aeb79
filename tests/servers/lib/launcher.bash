# shellcheck shell=bash
# What the launchers in tests/servers share. Each defines install, start PORT and stop, and ends with
# `serve "$@"`, which gives it this command line:
#
#   SCRIPT install        fetch the server, once, into the tools folder ($tools)
#   SCRIPT start DIR      start it on free loopback ports with its data in DIR ($dir), wait until it
#                         answers, and print the `export` lines that a client needs; a store's
#                         include TEST_ROOT, a location to write under
#   SCRIPT stop DIR
set -euo pipefail

servers=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
# shellcheck source=../../tools.bash
source "$servers/../tools.bash"
# shellcheck disable=SC2034  # for the script that includes this
tools=$TEST_TOOLS/${0##*/}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# With its start time beside it, an id that has passed to another process is never signalled.
start_time() { awk '$3 != "Z" { print $22 }' "/proc/$1/stat" 2>/dev/null || true; }

is_running() {
	local pid since
	[[ -f $dir/$1.pid ]] && read -r pid since <"$dir/$1.pid" &&
		[[ -n $since && $(start_time "$pid") == "$since" ]]
}

# launch NAME COMMAND...
launch() {
	! is_running "$1" || die "$1 is already running in $dir"
	"${@:2}" </dev/null >"$dir/$1.log" 2>&1 3>&- 4>&- &
	echo "$! $(start_time "$!")" >"$dir/$1.pid"
}

# await NAME COMMAND...: repeats COMMAND until it succeeds, for as long as NAME runs.
await() {
	local deadline=$((SECONDS + 300))
	until "${@:2}" >/dev/null 2>&1; do
		if ! is_running "$1" || ((SECONDS > deadline)); then
			tail -n 20 "$dir/$1.log" >&2
			stop
			die "$1 did not start"
		fi
		sleep 0.1
	done
}

# halt NAME
halt() {
	local pid tenths
	for ((tenths = 0; tenths < 100; tenths++)); do
		is_running "$1" || break
		read -r pid _ <"$dir/$1.pid"
		case $tenths in
		0) kill "$pid" || true ;;
		50) kill -KILL "$pid" || true ;;
		esac
		sleep 0.1
	done
	rm -f "$dir/$1.pid"
}

is_listening() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# Sets $first to the first of ten free ports, below those that the kernel hands out. A lock, which
# the servers inherit, keeps other launchers off them while nothing listens yet.
reserve_ports() {
	local port
	mkdir -p "$TEST_TOOLS/ports"
	while :; do
		first=$((20000 + RANDOM % 1200 * 10))
		exec 8>"$TEST_TOOLS/ports/$first"
		flock -n 8 || continue
		for ((port = first; port < first + 10; port++)); do
			! is_listening "$port" || continue 2
		done
		return
	done
}

serve() {
	case ${1-}:$# in
	install:1) install_once "${0##*/}" install ;;
	start:2)
		dir=$(realpath -m -- "$2")
		mkdir -p "$dir"
		local first
		reserve_ports
		start "$first"
		;;
	stop:2)
		dir=$(realpath -m -- "$2")
		stop
		;;
	*) die "usage: install | start DIR | stop DIR" ;;
	esac
}
