ENV := $(CURDIR)/.env
export PATH := $(ENV)/bin:$(PATH)
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

all: build/build.ninja
	cmake --build build

build/build.ninja: | $(ENV)
	cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH=$(realpath $(ENV)) \
	  -DCMAKE_CXX_COMPILER=$(realpath $(ENV))/bin/g++ -DCMAKE_C_COMPILER=$(realpath $(ENV))/bin/gcc \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_LINKER_TYPE=MOLD

$(ENV):
	micromamba create -y -q -p $@ -f environment.yml

test: all
	ctest --test-dir build --output-on-failure -j2

.PHONY: all test
