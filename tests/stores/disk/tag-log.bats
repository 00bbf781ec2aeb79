#!/usr/bin/env bats
# Changes of tags that are killed at each step.
load ../../helper

ends_at_tag() {
	same "$(dsver tag "$DS" --log | head -n 1 | cut -f 4)" "$(dsver resolve "$DS" --version prod 2>/dev/null || echo -)"
}

@test "a killed move or deletion leaves a log that agrees with the tag" {
	for day in 1 2 3; do put "$day" --version "$(on $day)"; done
	for change in "--force --version $(on 2)" --delete; do
		for step in 1 2 3 4; do
			dsver tag "$DS" prod --force --version "$(on 1)"
			# shellcheck disable=SC2086
			DIE_AT_STEP=$step dsver-stepped tag "$DS" prod $change || true
			ends_at_tag
			before=$(dsver resolve "$DS" --version prod || on 1)
			dsver tag "$DS" prod --force --version "$(on 3)"
			ends_at_tag
			same "$(dsver resolve "$DS" --version prod~1)" "$before"
		done
	done
}

@test "taking a root's promotion back finishes when run again, and does not flip it" {
	for DS in "$ROOT"/{a,b,c}; do
		for day in 1 2; do put "$day" --version "$(on $day)" --tag prod; done
	done
	run env DIE_AT_STEP=4 dsver-stepped tag -r "$ROOT" prod --version prod~1 --force -j 1
	same "$(dsver resolve -r "$ROOT" --version prod | cut -f 2 | uniq | wc -l)" 2
	same "$(dsver tag -r "$ROOT" prod --version prod~1 --force | cut -f 2 | uniq)" "$(on 1)"
	same "$(dsver tag -r "$ROOT" prod --version prod~1 --force | cut -f 2 | uniq)" "$(on 2)"
}
