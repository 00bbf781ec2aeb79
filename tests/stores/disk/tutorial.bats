#!/usr/bin/env bats
# The tutorial, typed into a terminal as it stands in the manual.
load ../../helper

PAGE=dsver-tutorial.7

# The commands and their output, from the one example below each heading.
transcript() {
	sed -n 's/^\.Ss //p' "$PROJECT/man/$PAGE" | while read -r heading; do
		manual_text "$PAGE" "$heading"
	done
}

# Turns a transcript into a script that prints each command before it runs it.
as_script() {
	sed -n 's/^\$ //p' | while read -r command; do
		lines "printf '\$ %s\n' ${command@Q}" "$command"
	done
}

# Leaves what stays on the screen: a slow command draws a progress bar, and then wipes it.
as_seen() { sed 's/\r$//; s/.*\r\x1b\[K//'; }

# Hides what differs from run to run: ages, the widths of columns, and the size of a delta and of records, which
# hold the user's name. Versions are numbered as they appear, so the page must name the right ones.
masked() {
	sed -E 's/[[:blank:]]+/ /g; s/Z [0-9]+[sm] /Z AGE /; s/would free [0-9]+ B/would free SIZE/
		s/added [0-9]{3} B/added SIZE/' |
		awk '{
			while (match($0, /[0-9]+-[0-9]+-[0-9]+T[0-9.]+Z/)) {
				name = substr($0, RSTART, RLENGTH)
				if (!(name in number))
					number[name] = ++count
				$0 = substr($0, 1, RSTART - 1) "V" number[name] substr($0, RSTART + RLENGTH)
			}
			print
		}'
}

@test "the tutorial's commands succeed, and print what it shows" {
	cd -P .
	transcript >shown
	same "$(grep -c '^\$ ' shown)" "$(grep -c '^\$ ' "$PROJECT/man/$PAGE")"
	as_script <shown >typed
	NO_COLOR=1 COLUMNS=80 script -qec 'bash -euo pipefail typed' /dev/null </dev/null >screen ||
		fail "a command failed: $(tail -n 5 screen)"
	printed=$(as_seen <screen)
	diff -u <(masked <shown) <(masked <<<"${printed//"$PWD"//home/me}")
}
