#!/usr/bin/env bats
# What a person sees, in a real terminal with the real shells.
load ../../helper

term() { tmux -u -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"; }

teardown() { term kill-server 2>/dev/null || true; }

# open COLUMNS COMMAND...
# The server outlives its last session, as the next one could otherwise reach it while it exits.
open() {
	term start-server \; set-option -s exit-empty off \; new-session -d -x "$1" -y 50 "${@:2}" 3>&-
}

screen() { term capture-pane -p "$@"; }

shows() { [[ $(screen -J) =~ $1 ]]; }

await() { eventually shows "$1" || fail "$(screen)"; }

# completes TYPED EXPECTED
completes() {
	term send-keys C-u C-l
	term send-keys -l "$1"
	term send-keys Tab
	await "$2"
}

try_completion() {
	mkdir lake
	version=$(DS=lake/cars put a --tag prod)
	term send-keys 'echo ready-(echo 1) 2>/dev/null' C-u 'printf "%s-%s\n" is ready' Enter
	await is-ready
	completes 'dsver list-v' 'dsver list-versions'
	completes 'dsver prune lake/cars --keep-mo' 'lake/cars --keep-monthly'
	completes 'dsver load lak' 'dsver load lake/'
	completes 'dsver load lake/cars --version pr' 'lake/cars --version prod'
	completes "dsver show 'lake/cars' --version=2" "--version=$version"
	completes 'dsver diff lake/cars latest p' 'latest prod'
	mkdir "$HOME/homely" 'my data'
	completes 'dsver save -qm hi lake/cars ~/ho' 'cars ~/homely/'
	completes 'dsver pull --lock=my\ d' 'my\\ data/'
	completes 'dsver help tut' 'help tutorial'
}

@test "bash completes commands, options, paths, versions and tags" {
	lines 'source /usr/share/bash-completion/bash_completion' \
		"source '$PROJECT/completions/dsver.bash'" >rc
	open 120 bash --rcfile rc
	try_completion
}

@test "zsh completes commands, options, paths, versions and tags" {
	lines "fpath=('$PROJECT/completions' \$fpath)" 'autoload compinit' 'compinit -u' 'bindkey -e' \
		>"$HOME/.zshrc"
	open 120 zsh
	try_completion
}

@test "fish completes commands, options, paths, versions and tags" {
	mkdir -p "$HOME/.local/share/fish/generated_completions"
	open 120 fish --init-command \
		"set fish_autosuggestion_enabled 0; source '$PROJECT/completions/dsver.fish'"
	try_completion
}

@test "a table has a heading and fits 60 and 200 columns" {
	put a --tag prod -m "$(printf 'word %.0s' {1..60})"
	for columns in 60 200; do
		open "$columns" sh -c 'dsver list-versions "$DS" -l; echo end; read -r _'
		await end
		shows '^VERSION +AGE +SIZE +FILES +TAGS +MESSAGE.*prod +word[a-z ]*~'
		same "$(screen | grep -c .)" 3
		term kill-session
	done
}

@test "the progress bar has bytes, rate and time left, fits the line, and goes away" {
	head -c 4000000 /dev/zero | dsver save "$DS" -
	for columns in 60 200; do
		open "$columns" sh -c 'dsver load "$DS" - | { head -c 2000000 >/dev/null
			until [ -e go ]; do sleep 0.1; done; cat >/dev/null; }; echo end; read -r _'
		await 'loading +1\.. MiB of 3\.8 MiB +[0-9.]+ .iB/s +[0-9]+s left \[#+-+\]'
		same "$(screen | grep -c .)" 1
		touch go
		await '^end *$'
		rm go
		term kill-session
	done
}

@test "an error is coloured, unless NO_COLOR is set" {
	open 200 sh -c 'dsver load red; NO_COLOR=1 dsver load plain; echo end; read -r _'
	await $'\nend'
	contains "$(screen -e | grep /red)" '[31m'
	[[ $(screen -e | grep /plain) == dsver:* ]]
}

@test "a load warns when its DEST looks like the version that was meant" {
	old=$(put old --tag prod)
	put new
	for word in "$old" latest~1; do
		dsver load "$DS" "$word" 2>err
		contains "$(<err)" "say --version $word"
	done
	dsver load "$DS" "$old" --version "$old" 2>err
	dsver load "$DS" ./latest~1 2>>err
	same "$(<err)" ""
	open 200 sh -c 'dsver load "$DS" other; dsver load "$DS" prod; echo ended; sleep 60'
	await ended
	same "$(screen | grep -o 'say --version.*')" "say --version prod"
}
