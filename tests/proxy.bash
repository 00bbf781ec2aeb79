# shellcheck shell=bash
# Puts tests/servers/fakes/proxy.py, whose --help lists the faults, between a client and its
# server. Bats tests call stop_proxy in teardown, and plain scripts call it on exit.

proxy_program=$(cd "${BASH_SOURCE[0]%/*}" && pwd)/servers/fakes/proxy.py

# start_proxy OPTION...: replaces any running proxy, and points at the new one the variable that
# PROXY_VARIABLE names, or else AWS_ENDPOINT_URL. Sets PROXY_URL and PROXY_LOG.
# shellcheck disable=SC2120
start_proxy() {
	stop_proxy
	proxy_variable=${PROXY_VARIABLE:-AWS_ENDPOINT_URL}
	proxy_direct=${!proxy_variable}
	[[ $proxy_direct =~ (^|http://)(127\.0\.0\.1|localhost):([0-9]+) ]] ||
		{ echo "$proxy_variable names no server on loopback" >&2 && return 1; }
	local found=${BASH_REMATCH[0]} host=${BASH_REMATCH[2]} scheme=http
	local upstream=http://$host:${BASH_REMATCH[3]}
	[[ " $* " != *" --tls "* ]] || scheme=https
	proxy_dir=$(mktemp -d)
	PROXY_LOG=$proxy_dir/log
	python3 "$proxy_program" --upstream "$upstream" --port-file "$proxy_dir/port" \
		--log "$PROXY_LOG" "$@" </dev/null >"$proxy_dir/output" 2>&1 3>&- 4>&- &
	proxy_pid=$!
	until [[ -s $proxy_dir/port ]]; do
		kill -0 "$proxy_pid" 2>/dev/null || { cat "$proxy_dir/output" >&2 && return 1; }
		sleep 0.02
	done
	proxy_since=${EPOCHREALTIME/./}
	PROXY_URL=$scheme://127.0.0.1:$(<"$proxy_dir/port")
	# A bare address keeps its host, which Kerberos goes by.
	local address=$PROXY_URL
	[[ $found == http* ]] || address=$host:${PROXY_URL##*:}
	export "$proxy_variable=${proxy_direct/"$found"/$address}"
}

# Points the variable back at the server. Does nothing if no proxy runs.
stop_proxy() {
	[[ -n ${proxy_pid-} ]] || return 0
	kill "$proxy_pid" 2>/dev/null || true
	wait "$proxy_pid" 2>/dev/null || true
	cat "$proxy_dir/output" >&2
	rm -rf "$proxy_dir"
	export "$proxy_variable=$proxy_direct"
	proxy_pid=
}

# directly COMMAND...: runs it past the proxy.
directly() (
	export "$proxy_variable=$proxy_direct"
	"$@"
)

# requests [REGEX]: counts the lines of the log, "METHOD TARGET STATUS UP DOWN [FAULT...]".
# shellcheck disable=SC2120
requests() { grep -cE -- "${1-}" "$PROXY_LOG" || true; }

# replies STATUS: counts those with that status, which a size may happen to equal.
replies() { requests "^\S+ \S+ $1 "; }

# The bytes in the bodies of all requests, and of all replies.
bytes_sent() { awk '{ sum += $4 } END { printf "%.0f\n", sum }' "$PROXY_LOG"; }
bytes_received() { awk '{ sum += $5 } END { printf "%.0f\n", sum }' "$PROXY_LOG"; }

forget_requests() { : >"$PROXY_LOG" && proxy_since=${EPOCHREALTIME/./}; }

# Counts all requests but those that only the passing of time has caused. Beyond the three that its
# claim always takes, a writer looks at it once a second, and renews it every four.
needed_requests() {
	local seconds=$(((${EPOCHREALTIME/./} - proxy_since) / 1000000)) repeats
	local explained=$((seconds + seconds / 4))
	repeats=$(sed -nE 's,^(HEAD|PUT) (\S*/_claims/\S*Z)\.[0-9a-f]{16}\..*,\2,p' "$PROXY_LOG" |
		awk '++seen[$0] > 3' | wc -l)
	echo $(($(requests) - (repeats < explained ? repeats : explained)))
}

# killable PIDFILE COMMAND...: runs it with its id in the file, for the faults kill and kill-after.
killable() {
	local status=0
	(echo "$BASHPID" >"$1" && exec "${@:2}") || status=$?
	rm -f "$1"
	return "$status"
}

# costs LIMIT COMMAND...: for tests. It takes at most so many requests, and prints to ./output.
costs() {
	start_proxy
	"${@:2}" >output
	at_most "$(needed_requests)" "$1"
	stop_proxy
}
