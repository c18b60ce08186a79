# Every target installs what it needs into .env/ and build/, with no root.
#
#   make          build            make test     build and run the tests
#   make demo     fuse a model     make lint     formatters and linters
#   make bench    time the peers   make golden   rewrite the golden tests' expected files

ENV := $(CURDIR)/.env
JOBS ?= $(shell nproc)
# Runs the Python tests, the demo and the benchmarks: any CPython from 3.11 on.
PYTHON ?= $(ENV)/bin/python
OLDEST_ORT := 1.24.2

export PATH := $(ENV)/bin:$(PATH)
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CCACHE_COMPILERCHECK := content

CONFIGURE = cmake -S . -G Ninja -DCMAKE_PREFIX_PATH=$(ENV) -DCMAKE_LINKER_TYPE=MOLD \
  -DCMAKE_C_COMPILER=$(ENV)/bin/gcc -DCMAKE_CXX_COMPILER=$(ENV)/bin/g++ \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
CXX_FILES = $(shell git ls-files '*.cc' '*.c' '*.h')

.PHONY: all demo test golden lint bench clean
.DELETE_ON_ERROR:

all: build/build.ninja
	cmake --build build -j $(JOBS) --target fusewell fusewell_c fusewell_ort

demo: all build/venv/newest/.ready
	PYTHONPATH=plugin/python build/venv/newest/bin/python examples/demo.py

test: build/build.ninja build/venv/newest/.ready build/venv/oldest/.ready
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure
	build/venv/newest/bin/python -m pytest -q -n $(JOBS)
	build/venv/oldest/bin/python -m pytest -q -n $(JOBS) test/ort

golden: all
	build/bin/fusewell golden test/golden --update

lint: build/build.ninja build/lint/.ready build/venv/lint/.ready
	build/lint/bin/clang-format --dry-run --Werror $(CXX_FILES)
	build/venv/lint/bin/ruff format --check
	build/venv/lint/bin/ruff check
	build/venv/lint/bin/mypy
	cmake --build build -j $(JOBS)  # Some headers are generated.
	build/venv/lint/bin/python build/lint/bin/run-clang-tidy -quiet -j $(JOBS) -p build \
	  -clang-tidy-binary build/lint/bin/clang-tidy -source-filter '^$(CURDIR)/(?!build/).*' \
	  -extra-arg=--gcc-toolchain=$(ENV) -extra-arg=--target=$$(g++ -dumpmachine) \
	  -extra-arg=--sysroot=$$(g++ -print-sysroot) -extra-arg=-Wno-unknown-warning-option

bench: all build/venv/bench/.ready build/onednn/.ready
	PYTHONPATH=plugin/python build/venv/bench/bin/python -m bench

clean:
	rm -rf build dist

build/build.ninja: $(ENV)/.ready
	$(CONFIGURE) -B build

$(ENV)/.ready: environment.yml
build/lint/.ready: tools/lint.yml
build/onednn/.ready: bench/onednn.yml
$(ENV)/.ready build/lint/.ready build/onednn/.ready:
	tools/create_env.sh $< $(@D)
	touch $@

build/venv/newest/.ready: PACKAGES := onnxruntime
build/venv/oldest/.ready: PACKAGES := onnxruntime==$(OLDEST_ORT)
build/venv/lint/.ready: PACKAGES := onnxruntime
build/venv/newest/.ready build/venv/oldest/.ready: test/requirements.txt
build/venv/lint/.ready: tools/requirements.txt test/requirements.txt
build/venv/bench/.ready: bench/requirements.txt
build/venv/%/.ready: | $(ENV)/.ready
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet $(addprefix -r ,$^) $(PACKAGES)
	touch $@
