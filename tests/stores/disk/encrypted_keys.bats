#!/usr/bin/env bats
# dsver key.
load ../../helper

FIRST=0000000000000000

setup() {
	standard_setup
	use_password
	put secret --layout encrypted
	echo second >second
}

ids() { no_password dsver key "$DS" | cut -f 1; }

@test "a password is added once, opens the dataset, and can replace the first" {
	id=$(dsver key "$DS" --add second)
	same "$(dsver key "$DS" --add - --json <second | jq -c '[.id, .unchanged]')" "[\"$id\",true]"
	same "$(dsver key "$DS" | cut -f 1,3)" "$(lines $FIRST$'\tyours' "$id"$'\tother')"
	same "$(no_password dsver key "$DS" --json | jq -c .password)" "$(lines null null)"
	dsver key "$DS" --delete $FIRST
	refused 5 "password is wrong" dsver load "$DS" -
	refused 5 "password is wrong" dsver key "$DS"
	export DSVER_PASSWORD=second
	put later
	same "$(dsver load "$DS" - --version latest~1)" secret
	refused 4 "last sound key record" dsver key "$DS" --delete "$id"
	refused 3 "no key record" dsver key "$DS" --delete $FIRST
	same "$(ids)" "$id"
	same "$(stored "$DS/.dsver/_claims")" is-encrypted
}

@test "key refuses bad input, and a dataset that is clear or has lost its records" {
	: >empty
	refused 2 "is empty" dsver key "$DS" --add empty
	refused 2 "cannot read" dsver key "$DS" --add missing
	refused 2 "cannot go together" dsver key "$DS" --add second --delete $FIRST
	refused 3 "no key record" dsver key "$DS" --delete ../_claims/is-encrypted
	refused 3 "no such dataset" dsver key "$ROOT/none"
	dsver save "$ROOT/clear" second --layout packed
	refused 3 "is not encrypted" dsver key "$ROOT/clear" --add second
	rm "$DS"/.dsver/_keys/*
	refused 6 "lost its key records" dsver key "$DS"
}

@test "a record that is damaged, or that a killed command was deleting, is not counted on" {
	id=$(dsver key "$DS" --add second)
	touch "$DS/.dsver/_claims/deleting-key.$id.0123456789abcdef"
	refused 4 "another command is deleting $id" dsver key "$DS" --delete $FIRST
	again=$(dsver key "$DS" --add second)
	dsver key "$DS" --delete "$id"
	same "$(stored "$DS/.dsver/_claims")" is-encrypted
	overwrite "$DS/.dsver/_keys/$again.age" rot
	same "$(dsver key "$DS" | cut -f 3)" "$(lines yours damaged)"
	refused 4 "last sound key record" dsver key "$DS" --delete $FIRST
	dsver key "$DS" --delete "$again"
}

@test "a deletion is announced before its last listings, so of two that race one sees the other" {
	dsver key "$DS" --add second
	dsver key "$DS" --delete $FIRST -v 2>steps
	same "$(grep -oP '^> \K(touch|list|unlink) .*/_(claims|keys)' steps | sed 's| .*/| |' | tail -n 5)" \
		"$(lines 'touch _claims' 'list _claims' 'list _keys' 'unlink _keys' 'unlink _claims')"
}

@test "a dataset takes no more records than a reader tries" {
	for n in {10..40}; do cp "$DS/.dsver/_keys/$FIRST.age" "$DS/.dsver/_keys/00000000000000$n.age"; done
	refused 4 "limit of 32" dsver key "$DS" --add second
	same "$(ids | wc -l)" 32
}

@test "the manual's steps shut out whoever has kept a record" {
	dsver key "$DS" --add second
	DSVER_PASSWORD=second dsver copy "$DS" "$ROOT/new" --all
	cp "$DS/.dsver/_keys/$FIRST.age" "$ROOT/new/.dsver/_keys/1111111111111111.age"
	run dsver load "$ROOT/new" -
	same "$status" 6
	same "$(DSVER_PASSWORD=second dsver load "$ROOT/new" -)" secret
}
