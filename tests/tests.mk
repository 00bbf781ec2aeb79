# Building and running the tests and the linters. tests/run explains the suites.

UNIT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
SIM_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/sim/*.c) tests/unit/main.c tests/tools/cheap.c)
TEST_PROGRAMS = $(addprefix $(BUILD)/tests/,unit-tests sim-tests storetool dsver-stepped slowlink \
	agetool cheap/dsver)

C_FILES = $(shell find src tests -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^(\#!.*(ba)?sh$$|\#!.*bats$$|\# shellcheck shell=)' tests .ci completions)

.PHONY: test-programs test test-all test-stores test-sanitized fuzzers fuzz coverage bench lint format
.PHONY: build-address build-thread build-fuzz syntax test-portable test-oldest

$(BUILD)/tests/%.o: tests/%.c | libraries
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) -Itests $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/unit-tests: $(UNIT_OBJECTS) $(BUILD)/libdsver.a
	@$(LINK) $(shell $(PKG_CONFIG) --libs check)

$(addprefix $(BUILD)/tests/,storetool slowlink agetool): $(BUILD)/tests/%: $(BUILD)/tests/tools/%.o \
		$(BUILD)/libdsver.a
	@$(LINK)

# The simulation brings its own base/clock.h, so the linker never takes the library's.
WRAPPED = store_touch store_stat store_walk_dirs claims_list usage_mark settle_await_all \
	writer_enter writer_take_base writer_place stint_begin resume_find resume_note_taken \
	suspend_may_discard usage_is_suspended objects_delete packs_add secret_random age_head_write
$(BUILD)/tests/sim-tests: $(SIM_OBJECTS) $(BUILD)/libdsver.a
	@$(LINK) $(shell $(PKG_CONFIG) --libs check) $(addprefix -Wl$(,)--wrap=,$(WRAPPED))

CHEAP_DSVER = $(BUILD)/tests/tools/cheap.o $(CLI_OBJECTS) $(BUILD)/libdsver.a
$(BUILD)/tests/dsver-stepped: $(BUILD)/tests/tools/stepped.o $(CHEAP_DSVER)
	@$(LINK) $(addprefix -Wl$(,)--wrap=,age_head_write record_create record_create_timed \
		rename renameat2 unlink rmdir chmod)

$(BUILD)/tests/cheap/dsver: $(CHEAP_DSVER)
	@mkdir -p $(@D)
	@$(LINK) -Wl,--wrap=age_head_write

test-programs: $(TEST_PROGRAMS)

test: all test-programs
	@BUILD=$(BUILD) tests/run disk minio:conformance,cli,network disk:tests/product sim-sample unit

# The other builds are made in the moments when the tests wait for a server or a lease.
test-all: all test-programs
	@nice -n 19 $(MAKE) build-address build-thread build-fuzz & $(MAKE) test-stores && wait $$!
	@$(if $(CI)$(shell command -v micromamba),$(MAKE) test-portable,echo "SKIPPED test-portable: it needs micromamba")
	@$(MAKE) test-oldest
	@$(MAKE) test-sanitized
	@$(MAKE) fuzz FUZZ_OPTIONS='-seed=1 -runs=20000'

# The portable build also stands for the newest release of each library. Of the disk's own tests it
# gets those that depend most on a library.
PORTABLE_SUITES = disk:cli,tests/stores/disk/unpack.bats minio-tls:own,tests/portable
test-portable: portable test-programs
	@BUILD=$(BUILD) tests/portable/check $(BUILD)/$(PORTABLE).tar.gz $(PORTABLE_SUITES)

# The oldest release of each library. Beside the commands it gets the tests that depend most on one.
OLDEST_SUITES = minio:conformance,cli,tests/stores/minio/http.bats,tests/stores/minio/roots.bats unit \
	disk:tests/stores/disk/unpack.bats
test-oldest:
	@BUILD=$(BUILD) tests/elsewhere oldest $(OLDEST_SUITES)

# Each back end gets all the command tests on one server. Its other servers get what is their own.
STORES = hdfs azurite gcs dbfs volumes adls mount minio-tls:conformance$(,)own \
	$(addsuffix :conformance$(,)network$(,)own,hdfs-kerberos seaweedfs hdfs-fake httpfs)
, = ,
# The other slow tests choose their own layouts. Packed stands for all that keep objects.
KILLS = minio+packed:tests/slow/kills.bats
# What is particular to S3 runs under the address sanitizer, which leaves out the limits on memory.
MEMORY_LIMITS = tests/stores/minio/shared.bats,tests/stores/minio/http.bats
test-stores: all test-programs
	@BUILD=$(BUILD) tests/run minio:tests/slow,tests/product,$(MEMORY_LIMITS) $(STORES) $(KILLS) \
		sim disk+shared disk+packed

# $(call variant,NAME,FLAGS) is make for another build of everything, in $(BUILD)/NAME.
variant = $(MAKE) -s -j "$$(nproc)" BUILD=$(BUILD)/$(1) CFLAGS='-O1 -g $(2)'
ADDRESS = -fsanitize=address$(,)undefined -fno-sanitize-recover=all
build-address:
	$(call variant,address,$(ADDRESS)) all test-programs >/dev/null
build-thread:
	$(call variant,thread,-fsanitize=thread) all test-programs >/dev/null
build-fuzz:
	$(call variant,fuzz,$(ADDRESS) -fsanitize=fuzzer-no-link) CC=clang fuzzers >/dev/null

# $(call own,STORE,NAMES) is a list of parts for tests/run.
own = $(subst $() ,$(,),$(patsubst %,tests/stores/$(1)/%.bats,$(2)))
# Beside the commands, the thread sanitizer gets the tests in which many threads share their work.
THREADED_MINIO = $(call own,minio,packed loading resuming faults slow-link mount mount-reading \
	encrypted_mount)
THREADED_DISK = $(call own,disk,numbers gathering mount encrypted signals resuming)
test-sanitized: build-address build-thread
	SANITIZED=yes BUILD=$(BUILD)/address tests/run minio:conformance,cli,network,own,tests/peers \
		disk:conformance,own sim-sample unit
	SANITIZED=yes BUILD=$(BUILD)/thread tests/run minio:conformance,cli,network,$(THREADED_MINIO) \
		disk:conformance,$(THREADED_DISK) unit

FUZZERS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZ_OPTIONS = -max_total_time=120
fuzzers: $(FUZZERS)
$(FUZZERS): %: %.o $(filter-out %/main.o,$(CLI_OBJECTS)) $(BUILD)/libdsver.a
	@$(LINK) -fsanitize=fuzzer $(addprefix -Wl$(,)--wrap=,$(FUZZ_WRAPPED))
$(BUILD)/tests/fuzz/age: FUZZ_WRAPPED = keyring_unlock keyring_identity scrypt

fuzz: build-fuzz
	tests/fuzz/run $(BUILD)/fuzz/tests/fuzz $(FUZZ_OPTIONS)

coverage:
	$(call variant,coverage,--coverage -fprofile-update=atomic) all test-programs >/dev/null
	find $(BUILD)/coverage -name '*.gcda' -delete
	BUILD=$(BUILD)/coverage tests/run minio:conformance,cli,network,own,tests/peers sim disk unit \
		$(STORES)
	gcovr --filter src/ --txt - --html-details $(BUILD)/coverage/index.html $(BUILD)/coverage

bench: all test-programs
	@BUILD=$(BUILD) tests/bench/run $(ROWS)

format:
	@clang-format -i $(C_FILES)

syntax:
	@$(CC) $(ALL_CPPFLAGS) $(STRICT_WARNINGS) $(ALL_CFLAGS) -fsyntax-only $(SOURCES)

# How far the analyzer follows each function. Its own default, 225000, is several times slower.
ANALYZER_NODES = 40000
lint:
	@clang-format --dry-run -Werror $(C_FILES)
	$(MAKE) BUILD=$(BUILD)/strict CFLAGS='-O2 -Werror' all
	tests/layers $(BUILD)/strict
	tests/elsewhere macos
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -I {} \
		clang-tidy --quiet {} -- -std=c11 -fno-caret-diagnostics -Itests $(ALL_CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@shellcheck $(filter-out %.bats,$(SHELL_FILES))
	@# Tests quote scripts for other shells, and share variables with bats in ways that it cannot see.
	@shellcheck --exclude=SC2016,SC2030,SC2031,SC2154 $(filter %.bats,$(SHELL_FILES))
	flake8 tests
	mandoc -Tlint -Wwarning man/*
