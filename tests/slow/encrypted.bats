#!/usr/bin/env bats
# The encrypted layout beside age with passwords of full strength, and beside the packed layout.
load ../helper
load ../proxy

setup() { standard_setup && use_password; }
teardown() { stop_proxy; }

@test "the manual's steps recover a version with age, from the key record that a user gets" {
	DS=$PWD/data
	"$BUILD/dsver" save "$DS" - --layout encrypted <<<first
	grep -a '^-> scrypt .* 16$' "$DS"/.dsver/_keys/*.age
	mkdir in && touch in/{1..20}
	for night in 0 1; do
		rows "$night" >in/dump
		version=$(dsver save "$DS" in)
	done
	manual_text dsver-encryption.7 "Getting the data out" >decrypt.sh
	manual_text dsver-layouts.7 "Getting the data out" >recover.sh
	lacks "$(typing "sh decrypt.sh '$DS' clear")" " is "
	sh recover.sh clear "$version" recovered
	diff -r in recovered
	[[ ! -e clear/.dsver/key ]]
}

@test "a key record that age has made is the dataset's key" {
	DS=$PWD/data
	age-keygen -o identity
	mkdir -p "$DS/.dsver/_keys"
	typing "age -p -o '$DS/.dsver/_keys/0000000000000000.age' identity" 2
	put secret
	same "$(age -d -i identity "$DS"/.dsver/_objects/*.pack | zstd -dc)" secret
}

@test "a save and a load take a few requests more than packed ones, also after many versions" {
	mkdir in && head -c 1000000 /dev/urandom >in/large
	start_proxy
	for layout in packed encrypted; do
		DS=$ROOT/$layout && rm -rf in/small*
		for n in {1..40}; do
			echo "$n" >"in/small$n" && forget_requests
			dsver save "$DS" in --layout "$layout"
			taken=$(needed_requests)
			[[ $layout != packed ]] || packed[n]=$taken
			at_most "$taken" $((packed[n] + (n == 1 ? 10 : 3)))
		done
		forget_requests
		dsver load "$DS" "$layout"
		diff -r in "$layout"
		loads+=("$(requests)")
	done
	at_most "${loads[1]}" $((loads[0] + 3))
	forget_requests
	dsver load "$DS" one --include small40
	same "$(<one/small40)" 40
	at_most "$(bytes_received)" 150000
}
