#!/usr/bin/env bats
# The command line itself, and its agreement with the manual and the README.
load ../../helper

commands() { dsver __complete '' | cut -f 1 | grep -vx help; }

# The long options that completion offers, which come from the tables that the parser uses.
offered() { dsver __complete "$@" -- | cut -f 1 | sort; }

# documented PAGE SECTION...: the long options that those sections name.
documented() {
	local section
	for section in "${@:2}"; do
		sed -n "/^.Sh $section/,/^.Sh /p" "$PROJECT/man/$1"
	done | grep -oP '\bFl \K-[a-z-]+' | sed 's/^/-/' | sort -u
}

@test "the manual, the help and the completions have the options that the parser has" {
	same "$(offered | grep -vx -e --version)" "$(documented dsver.1 OPTIONS)"
	for command in $(commands); do
		same "$({ documented dsver.1 OPTIONS && documented "dsver-$command.1" OPTIONS; } | sort -u)" \
			"$(offered "$command")"
		same "$(dsver help "$command" | grep -oP '^  (-., |    )\K--[a-z-]+' | sort)" \
			"$(offered "$command")"
		grep -qx ".It Xr dsver-$command 1" "$PROJECT/man/dsver.1"
	done
	same "$(commands | wc -l)" "$(find "$PROJECT/man" -name 'dsver-*.1' | wc -l)"
}

@test "an option that takes a file or a directory completes as one" {
	for words in 'verify --from' 'mount --cache' 'diff --lock' 'pull --lock' 'key --add'; do
		same "$(dsver __complete "${words% *}" "${words#* }" '')" :files
	done
}

@test "a command's help has its common options first" {
	order=$(dsver help save | grep -oP '^\w.*options:|^Options.*:|^  (-., |    )\K--(message|append|rewrite|json)')
	same "$order" "$(lines "Common options:" --message --append "More options:" --rewrite \
		"Options of every command:" --json)"
}

@test "the help groups all the commands by purpose, and points to the tutorial" {
	groups=$(dsver help | awk '/^Options/ { exit } /:$/ { printf "\n%s", $0 } /^  / { printf " %s", $1 }')
	same "$groups" "
Save and load: save load mount run resolve
Look at the history: list-versions show diff du
Work in a folder: status pin pull
Manage versions: tag restore copy adopt prune key
Publish many tasks as one version: begin commit abort jobs
Check: verify doctor"
	same "$(cut -d : -f 2 <<<"$groups" | xargs -n 1)" "$(commands)"
	contains "$(dsver help | tail -n 4)" "man dsver-tutorial"
}

@test "every page that the manual or the README refers to exists, and every variable is in it" {
	cd "$PROJECT"
	for page in $(grep -ohP 'Xr \Kdsver\S* \d' man/* | tr ' ' . | sort -u); do
		test -f "man/$page"
	done
	grep -oP '\]\(\K(?!https:)[^)]+' README.md | xargs ls >/dev/null
	grep -rohP '"\KDSVER_[A-Z]+(?=")' src | sort -u | while read -r variable; do
		grep -q "Ev $variable" man/dsver.1
	done
}

@test "the README's example runs, and so does the demo" {
	sed -n '/^```sh$/,/^```$/{/^```/!p}' "$PROJECT/README.md" >example
	bash -euo pipefail example
	cmp cars.csv new.csv
	same "$(dsver list-versions lake/cars.csv | wc -l)" 2
	same "$(DS=lake/squares contents)" "$(lines extra.txt=36 n={1/part.txt=1,2/part.txt=4,3/part.txt=9,4/part.txt=16})"
	contains "$("$PROJECT/tests/demo" "$BUILD/dsver")" $'M\tcli/main.c'
}

@test "a mistyped command or option gets a suggestion, and an abbreviation is refused" {
	refused 2 "did you mean 'save'?" dsver svae
	refused 2 "did you mean 'list-versions'?" dsver list
	refused 2 "did you mean --keep-last?" dsver prune "$DS" --keep-lsat 3
	refused 2 "did you mean --if-changed?" dsver save "$DS" - --if-chan
	refused 2 "a command is missing" dsver
	refused 2 "an operand is missing" dsver load
	refused 2 "goes after --" dsver run "$DS" true
	refused 2 "--version needs a value" dsver load "$DS" --version
	refused 2 "its value is empty" dsver load "$DS" --version ""
	refused 2 "--json takes no value" dsver load "$DS" --json=1
	refused 2 "not a duration" dsver load "$DS" --max-age 3
	refused 2 "not a time" dsver load "$DS" --as-of 2026-02-30
	refused 2 "not KEY=VALUE" dsver save "$DS" - --meta x
	refused 2 "no store has the scheme ftp://" dsver load ftp://host/data
	refused 2 "DSVER_LEASE is 'soon'" env DSVER_LEASE=soon dsver load "$DS"
}

@test "options go before or after operands, and help and the release need none" {
	version=$(echo a | dsver -q -j 2 save -m note "$DS/" - --tag=one)
	same "$(dsver resolve --version one -- "file://$DS")" "$version"
	contains "$(dsver save --help)" Usage:
	contains "$(dsver -h)" "Usage: dsver COMMAND"
	same "$(dsver save --help)" "$(dsver help save)"
	same "$(dsver -h)" "$(dsver help)"
	[[ $(dsver --version) =~ ^dsver\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "success is silent on stderr, -v shows requests, and control characters are escaped" {
	run --separate-stderr put a -m $'one\ntwo\033[2J'
	same "$stderr" ""
	contains "$(dsver list-versions "$DS" -l)" 'one\ntwo\x1b[2J'
	contains "$(dsver resolve "$DS" -v 2>&1)" "> list $DS"
	refused 3 'a\nb' dsver load "$ROOT/a"$'\n'b
}

@test "what could mean two things is refused" {
	echo a >file
	refused 2 "goes after --" dsver save "$DS" --exec df -h
	refused 2 "minutes or months" dsver prune "$DS" --keep-within 6m
	refused 2 "day=4/NAME" dsver save "$DS" file --to day=4/
	refused 2 "day=4/NAME" put a --to day=4/
	contains "$(dsver run "$DS" --tag prod -- true 2>&1)" "no tag was moved"
	test ! -e "$ROOT"
}

@test "operands in cp's order, or a version's path for a dataset, get a hint" {
	echo text >file
	refused 1 "the dataset comes first" dsver save file "$DS"
	version=$(dsver save "$DS" file)
	refused 3 "name its dataset, and add --version" dsver load "$DS/$version"
	refused 3 "finds the datasets below it" dsver load "$ROOT"
}

@test "other tools' commands, a wrong tag and a topic lead to the right place" {
	refused 2 list-versions dsver ls
	refused 2 "tag --log" dsver log
	refused 2 "load --update" dsver checkout
	refused 2 "dsver save" dsver push
	refused 2 "dsver prune" dsver rm
	put a --tag prod
	refused 3 "did you mean 'prod'?" dsver load "$DS" --version prdo
	lines '#!/bin/sh' 'echo "$@"' >./man && chmod +x man
	same "$(PATH=$PWD:$PATH dsver help recipes)" dsver-recipes
	same "$(dsver help | sed '1,/opens one of/d' | xargs printf 'dsver-%s\n' | sort)" \
		"$(cd "$PROJECT/man" && lines dsver-*.[57] | cut -d . -f 1 | sort)"
}

@test "a terminal is told of a new dataset, a moved tag and a newer version" {
	on_terminal() { script -qec "${*@Q}" /dev/null </dev/null; }
	echo 1 >file
	contains "$(on_terminal dsver save "$DS" file --version "$(on 1)" --tag prod)" "began a new dataset"
	cp file other
	said=$(on_terminal dsver save "$DS" other --version "$(on 2)" --tag prod)
	lacks "$said" "new dataset"
	contains "$said" "prod was moved from $(on 1)"
	contains "$(on_terminal dsver tag "$DS" prod -f --version prod~1)" "prod was moved from $(on 2)"
	contains "$(on_terminal dsver status "$DS" file)" "The latest is $(on 2), which is newer"
}

@test "a command in a hint has the dataset's path as one word" {
	DS="$ROOT/two words/data"
	put 1 --version "$(on 1)"
	cp -r "$ROOT/two words" source
	DS=source/data put 2 --version "$(on 2)"
	put other --version "$(on 2)"
	refused 4 "'dsver prune '$DS' --version" dsver copy source/data "$DS" --all
	run -0 dsver copy source/data "$DS" --version "$(on 1)"
	contains "$output" "'dsver restore '$DS' --version"
	touch "$DS/.dsver/_claims/$(on 3).0123456789abcdef.write"
	refused 4 "'dsver prune '$DS' --version" put 3 --version "$(on 3)"
	put 4 --version 2999-01-01T00.00.00.000Z
	refused 3 "'dsver prune '$DS' --version" dsver resolve "$DS" --max-age 1d
}
