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

# Prints what the whole log says of prod~0, prod~1 and so on, and of the moment of each change.
answers_of_log() {
	dsver tag "$DS" prod --log --json | jq -rs '
		(map(.new) | .[:1] + (.[1:] | map(values)) | reduce .[] as $v ([]; if length > 0 and .[-1] == $v then . else . + [$v] end)
			| to_entries[] | "\(.value // "-") --version prod~\(.key)"),
		(map(select(.time)) | group_by(.time)[][0] | "\(.new // "-") --version prod --as-of \(.time)")'
}

lookups_agree_with_log() {
	local expected options
	answers_of_log >answers
	at_most 40 "$(wc -l <answers)"
	while read -r expected options; do
		# shellcheck disable=SC2086
		same "$(dsver resolve "$DS" $options 2>/dev/null || echo -) $options" "$expected $options"
	done <answers
}

@test "a lookup in a part of the log agrees with the whole, whatever the times of its files" {
	local tag=$DS/.dsver/_tags/prod
	for day in {1..5}; do put "$day" --version "$(on "$day")"; done
	move() { sleep 0.01 && dsver tag "$DS" prod --force --version "$(on $((1 + $1 % 5)))"; }
	for n in {1..36}; do
		case $n in
		8 | 20 | 22) dsver tag "$DS" prod --delete ;;
		# Two taggers read the same tag, and the first loses.
		14 | 29) cp "$tag" read && move $((n + 2)) && cp -f read "$tag" && move "$n" ;;
		*) move "$n" ;;
		esac
	done
	lookups_agree_with_log
	find "$DS/.dsver/_tag-log" -type f -exec touch -d 2030-01-01 {} +
	# With no times to go by, only the move that lost a race can be missed.
	same "$(dsver resolve "$DS" --version prod~6)" "$(on 1)"
	same "$(dsver resolve "$DS" --version prod --as-of "$(dsver tag "$DS" --log --json | jq -rs '.[-9].time')")" "$(on 5)"
}
