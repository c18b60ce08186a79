# Every target installs what it needs into .env/ and build/, with no root.
#
#   make          build                     make test       build and run the tests
#   make demo     fuse a model              make lint       formatters and linters
#   make package  an archive and a wheel    make sanitize   the tests under ASan, UBSan and TSan
#   make bench    time the peers            make fuzz       each fuzzer for FUZZ_SECONDS
#   make golden   rewrite the golden tests' expected files

ENV := $(CURDIR)/.env
CLANG := $(CURDIR)/build/clang
JOBS ?= $(shell nproc)
# Runs the Python tests, the demo and the benchmarks: any CPython from 3.11 on.
PYTHON ?= $(ENV)/bin/python
# OFF compiles each source alone: slower from scratch, quicker after one edit. Read by the first build.
UNITY ?= ON
FUZZ_SECONDS ?= 60
# Those of UBSan that leave the fuzzer fast.
CHEAP_CHECKS := signed-integer-overflow,integer-divide-by-zero,shift,float-cast-overflow,bounds,enum
OLDEST_ORT := 1.24.2

export PATH := $(ENV)/bin:$(PATH)
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CCACHE_COMPILERCHECK := content

CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH=$(ENV) \
  -DCMAKE_UNITY_BUILD=$(UNITY) -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
WITH_GCC = -DCMAKE_C_COMPILER=$(ENV)/bin/gcc -DCMAKE_CXX_COMPILER=$(ENV)/bin/g++ \
  -DCMAKE_LINKER_TYPE=MOLD
# Clang uses the C and C++ libraries that GCC does.
CLANG_FLAGS = --gcc-toolchain=$(ENV) --sysroot=$(wildcard $(ENV)/*-conda-linux-gnu/sysroot)
WITH_CLANG = -DCMAKE_C_COMPILER=$(CLANG)/bin/clang -DCMAKE_CXX_COMPILER=$(CLANG)/bin/clang++ \
  -DCMAKE_C_FLAGS='$(CLANG_FLAGS)' -DCMAKE_CXX_FLAGS='$(CLANG_FLAGS)' -DCMAKE_LINKER_TYPE=MOLD
PYTEST = build/venv/newest/bin/python -m pytest -q -n $(JOBS)
CXX_FILES = $(shell git ls-files '*.cc' '*.cpp' '*.c' '*.h')

.PHONY: all demo test golden lint stage package test-package sanitize asan tsan fuzz bench clean
.DELETE_ON_ERROR:
# Each target uses every core, and several build in the same folder.
.NOTPARALLEL:

all: build/build.ninja
	cmake --build build -j $(JOBS) --target products

demo: all build/venv/newest/.ready
	PYTHONPATH=plugin/python build/venv/newest/bin/python examples/demo.py

test: build/build.ninja build/venv/newest/.ready build/venv/oldest/.ready
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(PYTEST)
	build/venv/oldest/bin/python -m pytest -q -n $(JOBS) test/ort

golden: all
	build/bin/fusewell golden test/golden --update

lint: build/build.ninja build/clang/.ready build/venv/lint/.ready
	@$(CLANG)/bin/clang-format --dry-run --Werror $(CXX_FILES)
	build/venv/lint/bin/ruff format --check
	build/venv/lint/bin/ruff check
	build/venv/lint/bin/mypy
	cmake --build build -j $(JOBS)  # Some headers are generated.
	build/venv/lint/bin/python $(CLANG)/bin/run-clang-tidy -quiet -j $(JOBS) -p build \
	  -clang-tidy-binary $(CLANG)/bin/clang-tidy -config-file .clang-tidy \
	  -source-filter '^$(CURDIR)/(?!build/)|.*/Unity/' \
	  $(addprefix -extra-arg=,$(CLANG_FLAGS) -Wno-unknown-warning-option)

# What both packages hold.
stage: all
	rm -rf build/stage
	cmake --install build --prefix build/stage --strip
	$(ENV)/bin/python tools/bundle.py build/stage $(ENV)

package: build/venv/package/.ready
	rm -rf dist
	build/venv/package/bin/hatchling build --target wheel  # Makes the stage.
	name=fusewell-$$(build/venv/package/bin/hatchling version)-linux-$$(uname -m) && \
	  tar -czf dist/$$name.tar.gz -C build --owner=0 --group=0 --transform "s/^stage/$$name/" stage

test-package: package build/venv/newest/.ready
	$(PYTEST) test/package

sanitize: asan tsan

# Python itself leaks, and pytest's usual capture would swallow a sanitizer's last words.
asan: build/asan/build.ninja build/venv/newest/.ready
	cmake --build build/asan -j $(JOBS)
	ctest --test-dir build/asan -j $(JOBS) --output-on-failure
	FUSEWELL_BUILD=$(CURDIR)/build/asan ASAN_OPTIONS=detect_leaks=0 \
	  LD_PRELOAD=$$($(CLANG)/bin/clang -print-file-name=libclang_rt.asan-$$(uname -m).so) \
	  $(PYTEST) --capture=sys test/ort

# TSan cannot follow a fork that starts threads.
tsan: build/tsan/build.ninja
	cmake --build build/tsan -j $(JOBS) --target cpu_test c_api_test
	build/tsan/test/cpu_test --gtest_brief=1 \
	  --gtest_filter='ThreadPool.*:Shapes.ManyRows:Shapes.LongRows*:Layouts.InPlace-*Fork'
	build/tsan/test/c_api_test --gtest_brief=1

fuzz: build/fuzzer/build.ninja build/asan/build.ninja
	cmake --build build/fuzzer -j $(JOBS) --target fuzzer
	cmake --build build/asan -j $(JOBS) --target fuzzer
	tools/fuzz.sh build/fuzzer/test/fuzzer build/asan/test/fuzzer build/fuzz $(FUZZ_SECONDS) $(FORMATS)

bench: all build/venv/bench/.ready build/onednn/.ready
	PYTHONPATH=plugin/python build/venv/bench/bin/python -m bench

clean:
	rm -rf build dist

build/build.ninja: $(ENV)/.ready
	$(CONFIGURE) $(WITH_GCC) -B $(@D)

build/asan/build.ninja: SANITIZERS := address,undefined
build/tsan/build.ninja: SANITIZERS := thread
build/fuzzer/build.ninja: SANITIZERS := $(CHEAP_CHECKS)
build/asan/build.ninja build/tsan/build.ninja build/fuzzer/build.ninja: $(ENV)/.ready build/clang/.ready
	$(CONFIGURE) $(WITH_CLANG) -DFUSEWELL_SANITIZE=$(SANITIZERS) -B $(@D)

$(ENV)/.ready: environment.yml
build/clang/.ready: tools/clang.yml
build/onednn/.ready: bench/onednn.yml
$(ENV)/.ready build/clang/.ready build/onednn/.ready:
	tools/create_env.sh $< $(@D)
	touch $@

build/venv/newest/.ready: PACKAGES := onnxruntime
build/venv/oldest/.ready: PACKAGES := onnxruntime==$(OLDEST_ORT)
build/venv/lint/.ready: PACKAGES := onnxruntime
build/venv/package/.ready: PACKAGES := hatchling
build/venv/newest/.ready build/venv/oldest/.ready: test/requirements.txt
build/venv/lint/.ready: tools/requirements.txt test/requirements.txt
build/venv/bench/.ready: bench/requirements.txt
build/venv/%/.ready: | $(ENV)/.ready
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	  $(addprefix -r ,$^) $(PACKAGES)
	touch $@
