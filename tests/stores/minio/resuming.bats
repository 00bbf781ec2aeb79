#!/usr/bin/env bats
# Saves and copies that are cut off at 80%, and how much the rerun has to move.
load common

MIB=1048576

setup() {
	standard_setup
	export MINIO=$AWS_ENDPOINT_URL
}

# Both set SIZE.
make_file() { SIZE=$(($1 * MIB)) && head -c "$SIZE" /dev/urandom >data; }
make_tree() {
	make_file "$1" && mv data whole && mkdir data
	split -n "$2" -d -a 3 --additional-suffix .bin whole data/part-
}

# ends STATUS COMMAND...
ends() {
	local status=0
	"${@:2}" || status=$?
	same "$status" "$1"
}

# cut_off HOW sent|received COMMAND...: ends it once 80% of SIZE have moved that way.
cut_off() {
	local when=${2/received/after}=$((SIZE * 8 / 10))
	case $1 in
	kill)
		start_proxy --fault "kill=$PWD/pid,$when"
		ends 137 killable pid "${@:3}"
		;;
	signal)
		rm -f go go.held
		start_proxy --fault "hold=$PWD/go,$when"
		killable pid "${@:3}" 3>&- &
		eventually test -e go.held
		kill -TERM "$(<pid)" && touch go
		exits 143 $!
		;;
	link)
		start_proxy --fault "reset,$when"
		DSVER_RETRIES=0 ends 7 "${@:3}"
		;;
	esac
	stop_proxy
}

# resumes sent|received COMMAND...: it moves at most 35% of SIZE that way.
resumes() {
	start_proxy
	"${@:2}"
	echo "the rerun has $1 $(("$("bytes_$1")" * 100 / SIZE))%"
	at_most "$("bytes_$1")" $((SIZE * 35 / 100))
	stop_proxy
}

# It has the data, and a prune leaves nothing else.
is_whole_and_tidy() {
	rm -rf loaded
	dsver load "$DS" loaded && diff -r data loaded
	dsver prune "$DS" --leftovers
	same "$(stored | grep -E 'in-progress|taken-over')$(uploads)" ""
	at_most "$(stored_bytes)" $((SIZE * 102 / 100))
}

@test "a shared save of many files goes on after a signal, a kill or a dead link, and a prune" {
	make_tree 12 60
	for how in signal kill link; do
		DS=$ROOT/$how
		cut_off "$how" sent dsver save "$DS" data --layout shared
		dsver prune "$DS" --leftovers
		resumes sent dsver save "$DS" data --layout shared
		is_whole_and_tidy
	done
}

@test "a shared save of one large file goes on, also twice and from another machine" {
	make_file 36
	SIZE=$((SIZE * 5 / 8)) cut_off kill sent dsver save "$DS" data --layout shared
	SIZE=$((SIZE * 5 / 8)) cut_off signal sent dsver save "$DS" data --layout shared
	dsver prune "$DS" --leftovers
	same "$(uploads | wc -l)" 1
	HOME=$PWD/elsewhere resumes sent dsver save "$DS" data --layout shared
	is_whole_and_tidy
}

@test "a command's output goes on, and only the parts that differ are sent" {
	make_file 44
	cut_off link sent dsver save "$DS" --layout shared --exec -- cat data
	printf 'another header' | dd of=data conv=notrunc status=none
	resumes sent dsver save "$DS" --layout shared --exec -- cat data
	is_whole_and_tidy
}

@test "a stream that was stored but not committed is not sent again, unless it differs" {
	make_file 12
	for change in false true; do
		DS=$ROOT/$change
		start_proxy --fault "kill=$PWD/pid,match=^PUT [^ ]*Z/$change/"
		ends 137 killable pid dsver save "$DS" - --layout shared <data
		stop_proxy
		if $change; then
			printf other | dd of=data bs=1 seek=$((7 * MIB)) conv=notrunc status=none
			dsver save "$DS" - --layout shared <data
		else
			resumes sent dsver save "$DS" - --layout shared <data
		fi
		is_whole_and_tidy
	done
}

@test "a file that has changed, become private or lost its object is stored anew" {
	make_tree 9 18
	cut_off signal sent dsver save "$DS" data --layout shared
	head -c $((SIZE / 18)) /dev/urandom | dd of=data/part-000.bin conv=notrunc status=none
	chmod 600 data/part-001.bin
	mapfile -t left < <(stored | grep '\.bin$' | sort -t . -k 3n)
	storetool remove "$DS/${left[5]}"
	overwrite "$DS/${left[6]}" "$(head -c $((SIZE / 18)) /dev/zero | tr '\0' x)"
	start_proxy
	dsver save "$DS" data --layout shared
	at_most $((18 - ${#left[@]} + 4)) "$(requests '^PUT .*\.bin ')"
	at_most "$(requests '^PUT .*\.bin ')" 10
	stop_proxy
	is_whole_and_tidy
}

@test "two reruns at once each store their own bytes" {
	make_file 16
	cut_off signal sent dsver save "$DS" data --layout shared
	cp data other
	printf other | dd of=other bs=1 seek=$((6 * MIB)) conv=notrunc status=none
	start_proxy --fault "hold=$PWD/first,nth=1,match=^POST .*uploadId"
	dsver save "$DS" - --layout shared <other >version 3>&- &
	eventually test -e first.held
	directly dsver save "$DS" - --layout shared <data >second
	touch first && wait $!
	stop_proxy
	dsver load "$DS" - --version "$(<version)" | cmp - other
	dsver load "$DS" - --version "$(<second)" | cmp - data
	same "$(uploads)" ""
}

@test "an upload goes with its suspended save, and is not needed if it has gone" {
	make_file 12
	cut_off signal sent dsver save "$DS" data --layout shared
	same "$(uploads | wc -l)" 1
	dsver prune "$DS" --leftovers --force
	same "$(stored | grep _objects)$(uploads)" ""
	cut_off signal sent dsver save "$DS" data --layout shared
	start_proxy --fault 'status=404:NoSuchUpload,nth=1,match=^PUT .*uploadId'
	dsver save "$DS" data --layout shared
	stop_proxy
	is_whole_and_tidy
}

@test "a small shared save writes no note" {
	make_tree 1 20
	start_proxy
	dsver save "$DS" data --layout shared
	same "$(requests in-progress)" 0
}

@test "a copy does not download again what it has stored" {
	for shape in "make_tree 32 40" "make_file 48"; do
		rm -rf data && $shape
		local source=$ROOT/${shape:5:4}
		dsver save "$source" data --layout packed
		for DS in "$source-s3" "$PWD/${shape:5:4}"; do
			local way=received
			[[ $DS != *-s3 ]] || way=sent
			cut_off kill "$way" dsver copy "$source" "$DS" --layout shared
			resumes received dsver copy "$source" "$DS" --layout shared
			is_whole_and_tidy
		done
	done
}
