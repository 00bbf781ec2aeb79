# shellcheck shell=bash
# What every bats test starts from: an empty HOME and working directory, dsver and storetool on
# PATH, and $ROOT, a fresh location in the store under test.
# shellcheck disable=SC2154,SC2034  # bats sets status, output and stderr; the tests read held

bats_require_minimum_version 1.8.0
export TEST_ROOT=$SAVED_TEST_ROOT

standard_setup() {
	export HOME=$BATS_TEST_TMPDIR/home PATH=$BUILD:$BUILD/tests:$PATH
	[[ -z $TEST_LAYOUT ]] || PATH=$PROJECT/tests/tools/with-layout:$PATH
	mkdir "$HOME" "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
	export ROOT=$TEST_ROOT/t$RANDOM$RANDOM$RANDOM
	export DS=$ROOT/data
}

setup() { standard_setup; }

# use_password [TEXT]: sets the password, and makes dsver the build whose key records open at once.
use_password() { export DSVER_PASSWORD=${1-open sesame} PATH=$BUILD/tests/cheap:$PATH; }

# typing COMMAND [TIMES]: age takes a password from a terminal only.
typing() { yes "$DSVER_PASSWORD" | head -n "${2-1}" | script -qec "$1" /dev/null; }

# no_password COMMAND...
no_password() { (unset DSVER_PASSWORD DSVER_PASSWORD_FILE && "$@"); }

fail() {
	echo "$*" >&2
	return 1
}

# same ACTUAL EXPECTED
same() { [[ $1 == "$2" ]] || fail "expected [$2] but got [$1]"; }

# contains TEXT PART
contains() { [[ $1 == *"$2"* ]] || fail "expected [$2] in [$1]"; }

# lacks TEXT PART: no text at all is more likely a command that failed.
lacks() { [[ -n $1 && $1 != *"$2"* ]] || fail "expected text without [$2], but got [$1]"; }

# at_most NUMBER LIMIT: both must be digits, since arithmetic takes a word such as "null" for 0.
at_most() {
	[[ $1 =~ ^-?[0-9]+$ && $2 =~ ^-?[0-9]+$ && $1 -le $2 ]] || fail "expected at most [$2] but got [$1]"
}

# lasts_at_least MILLISECONDS COMMAND...: a busy machine can only make it last longer.
lasts_at_least() {
	local began=${EPOCHREALTIME/./}
	"${@:2}"
	at_most "$1" $(((${EPOCHREALTIME/./} - began) / 1000))
}

# refused STATUS PART COMMAND...: it fails so, with PART on stderr and nothing on stdout.
refused() {
	run --separate-stderr "${@:3}"
	((status == $1)) || fail "expected exit $1 but got $status: $stderr" || return
	contains "$stderr" "$2" && same "$output" ""
}

# silent COMMAND...: it succeeds and prints nothing. Within "$(...)", a crash would look the same.
silent() {
	local printed
	printed=$("$@") || fail "exit $? from: $*" || return
	same "$printed" ""
}

# lines WORD...: one to a line, to compare output with.
lines() { printf '%s\n' "$@"; }

# tree DIR PATH=TEXT...: makes local files.
tree() {
	local entry
	for entry in "${@:2}"; do
		mkdir -p "$(dirname "$1/${entry%=*}")"
		printf %s "${entry##*=}" >"$1/${entry%=*}"
	done
}

# plant LOCATION [TEXT]: writes a file as another program would.
plant() { printf %s "${2-x}" | storetool put "$1"; }

# eventually COMMAND...: waits for something that another process is about to do. The deadline only
# ends a hang: beside other suites, Spark takes over a minute to start.
eventually() {
	local deadline=$((SECONDS + 300))
	until "$@"; do
		((SECONDS < deadline)) || fail "never happened: $*" || return
		sleep 0.05
	done
}

# unless_dead ID COMMAND...: for `eventually`, so that it does not wait for a process that has ended.
unless_dead() { "${@:2}" || ! kill -0 "$1" 2>/dev/null; }

has() { storetool has "$ROOT" "$1"; }

# put TEXT [OPTION...]: saves one file as a new version of $DS.
put() { printf %s "$1" | dsver save "$DS" - "${@:2}"; }

# on DAY: the name of midnight on that day of January 2020.
on() { printf '2020-01-%02dT00.00.00.000Z' "$1"; }

# kedro VERSION [TEXT]: a version as Kedro writes it, with no record of dsver's.
kedro() { plant "$DS/$1/data" "${2-$1}"; }

# contents [OPTION...]: the loaded tree, as "PATH=TEXT" lines.
contents() {
	local dir path
	dir=$(mktemp -d "$BATS_TEST_TMPDIR/loaded.XXXXXX")
	dsver load "$DS" "$dir" "$@" >/dev/null || return
	(cd "$dir" && find . -type f -printf '%P\n' | sort | while read -r path; do
		echo "$path=$(<"$path")"
	done)
}

# stored [LOCATION]: every file there, by default in $DS.
stored() { storetool files "${1-$DS}"; }

# entries LOCATION: one level, less the emptied folders that the server has yet to drop.
entries() {
	if [[ -n ${TEST_FOLDERS_LINGER-} ]]; then
		(set -o pipefail && stored "$1" | cut -d/ -f1 | sort -u)
	else
		storetool list "$1"
	fi
}

# overwrite LOCATION TEXT: damages a stored file. Its other links keep their bytes.
overwrite() { storetool remove "$1" && plant "$1" "$2"; }

# hold NAME COMMAND...: starts a command in the background with a standard input that gives "held"
# and stays open until `release NAME`. Sets $held to its id; its output goes to NAME.out and .err.
hold() {
	mkfifo "$1.in"
	"${@:2}" <"$1.in" >"$1.out" 2>"$1.err" 3>&- &
	held=$!
	(printf held && touch "$1.fed" && eventually unless_dead "$held" test -e "$1.go") \
		>"$1.in" 2>/dev/null 3>&- &
}

# is_reading NAME: it has taken its input. A writer is then past the checks that follow its claim.
is_reading() { [[ -e $1.fed ]] && ! read -r -t 0 <>"$1.in"; }

release() { touch "$1.go"; }

is_claimed() { [[ $(stored "$DS/.dsver/_claims") == *."${1-write}"* ]]; }

# claimed_name: the version that the one claim is on.
claimed_name() { stored "$DS/.dsver/_claims" | cut -c 1-24 | uniq; }

# exits STATUS ID: waits for a process of ours.
exits() {
	local got=0
	wait "$2" || got=$?
	same "$got" "$1"
}

# together COUNT COMMAND...: runs it so many times at once, with {} as 1, 2, ...; all must succeed.
together() { seq "$1" | xargs -P "$1" -I {} "${@:2}" 3>&-; }

# unprivileged COMMAND...: runs it bound by permissions, as root otherwise is not.
unprivileged() {
	local drop=()
	((EUID)) || drop=(setpriv --bounding-set=-all --inh-caps=-all)
	"${drop[@]}" "$@"
}

# manual_text PAGE HEADING: the first example below that heading.
manual_text() {
	sed -n "/^.Ss $2/,/^.Ed/p" "$PROJECT/man/$1" |
		sed "1,/^.Bd/d; \$d; s/\\\\(aq/'/g; s/\\\\(ti/~/g; s/^\\\\&//; s/\\\\e/\\\\/g" | grep ''
}

is_swept() {
	local files
	DSVER_GRACE=0s dsver prune "$DS" --leftovers && files=$(stored) &&
		! grep -vE '^([^/]+Z/data|\.dsver/_(manifests/|objects/|tags/|tag-log/|mirror\.|archive/|gap\.)[^.]|\.dsver/USE-DSVER-RESOLVE\.|$)' <<<"$files" &&
		[[ $files != *_objects/* || $(dsver du "$DS" --json | jq .leftovers) == 0 ]]
}

# A dead writer is first fenced, and then cleared. That takes a tick of the store's clock.
sweeps_clean() {
	is_swept || { sleep 1 && eventually is_swept; }
	dsver verify "$DS" --all
	same "$(stored | cut -d / -f 1 | grep -v '^\.' | sort -ru)" "$(dsver list-versions "$DS")"
}

stored_bytes() { dsver du "$DS" --json | jq .stored; }

# rows NIGHT: 1.5 MB of a table, in which one row in 200 has changed each night.
rows() {
	awk -v night="$1" 'BEGIN {
		for (n = 1; n <= 30000; n++)
			printf "insert into t values (%d, %d, \"%s\");\n", n, n * n % 999983, n % 200 < night ? "shipped" : "new"
	}'
}
