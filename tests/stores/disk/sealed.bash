# shellcheck shell=bash
# For tests of what an encrypted dataset shows. All that must stay hidden has the word "hushed" in
# it, which is too long for ciphertext to spell by chance.
load ../../helper

setup() { standard_setup && use_password; }

# shows_nothing DIR [WORD...]: no name or file there has "hushed" or a WORD. Compression would hide
# those, so each file must also be an age file, a record, a marker or empty.
shows_nothing() {
	local words file
	words=$(lines hushed "${@:2}")
	[[ -d $1 ]] || fail "there is no $1" || return
	! find "$1" | grep -F "$words" || fail "a name tells" || return
	# A sealed record's base64 could spell a short word by chance.
	! find "$1" -type f -exec cat {} + | LC_ALL=C sed -E 's/"age":"[A-Za-z0-9+/=]*"//g' |
		grep -aF "$words" || fail "a file tells" || return
	while read -r file; do
		[[ $(head -c 21 "$file" | tr -d '\0') =~ ^(age-encryption.org/v1|\{\"format\") ]] ||
			fail "$file is in the clear" || return
	done < <(find "$1" -type f -size +0 ! -name 'USE-DSVER-*')
}

# writes_nothing STATUS PART COMMAND...: as refused, and all of $ROOT stays as it was.
writes_nothing() {
	local before
	before=$(find "$ROOT" -printf '%p %s %T@\n')
	refused "$@" && same "$(find "$ROOT" -printf '%p %s %T@\n')" "$before"
}

wrong_password() { DSVER_PASSWORD=wrong "$@"; }

# flip FILE OFFSET
flip() {
	chmod u+w "$1"
	dd if="$1" bs=1 skip="$2" count=1 status=none | tr '\0-\377' '\1-\377\0' |
		dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
