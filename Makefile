# `make run` builds opscope and profiles a model, and `make test` runs the tests. Each target installs what it needs.
# docs/building.md lists them all.
# XNNPACK_SOURCE=FOLDER builds XNNPACK from that folder. OPSCOPE_CACHE=FOLDER moves the download cache.

MODEL ?= builtin:mobilenet_v2
CONFIGURE = cmake --log-level=WARNING -DOPSCOPE_XNNPACK_SOURCE="$(abspath $(XNNPACK_SOURCE))" --preset
WHEEL = XNNPACK_SOURCE="$(abspath $(XNNPACK_SOURCE))" scripts/python.sh
JOBS ?= $(shell nproc)
PARALLEL = -j $(JOBS)

.PHONY: gpu-check run build wheel aarch64 build-tests test lint format test-long fuzz bench calibrate clean
.NOTPARALLEL:

run: build
	build/bin/opscope run "$(MODEL)"

build:
	@scripts/packages.sh build
	$(CONFIGURE) default
	cmake --build --preset default $(PARALLEL) --target opscope

wheel:
	@scripts/packages.sh wheel
	$(WHEEL) --wheel

# The wheel gets from ccache what the first build has compiled.
aarch64:
	@scripts/packages.sh aarch64
	@# CMake remembers where it found each library, so a folder that was configured with other libraries is started again.
	@sysroot=$$(scripts/sysroot.sh) && for folder in build-aarch64 build-wheel-aarch64; do \
	  grep -qsF "=$$sysroot/" $$folder/CMakeCache.txt || rm -rf $$folder; done
	$(CONFIGURE) aarch64
	cmake --build --preset aarch64 $(PARALLEL) --target opscope
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(WHEEL) --aarch64

build-tests: aarch64
	@scripts/packages.sh test
	@scripts/python.sh
	$(CONFIGURE) test
	cmake --build --preset test $(PARALLEL)
	$(WHEEL) --package
	@scripts/guest.sh >/dev/null
	$(CONFIGURE) aarch64 -DOPSCOPE_TESTS=ON
	cmake --build --preset aarch64 $(PARALLEL)

# The tests of one file share their fixtures, so they stay in one process. Each process loads PyTorch, hence the limit.
test: build-tests
	ctest --preset test $(PARALLEL)
	.venv/bin/pytest --numprocesses $(JOBS) --maxprocesses 4 --dist loadfile

# clang-tidy needs the compile commands and the lists of headers that the builds leave.
lint: build-tests
	.venv/bin/python scripts/lint.py

format:
	.venv/bin/python scripts/lint.py --fix

# These tests run one at a time, because some of them check real timings.
test-long: build-tests
	cmake --build --preset aarch64 $(PARALLEL) --target unit-tests recorder-tests api-tests
	.venv/bin/pytest -m long
	$(CONFIGURE) tsan
	cmake --build --preset tsan $(PARALLEL) --target recorder-tests
	ctest --preset tsan
	$(CONFIGURE) asan
	cmake --build --preset asan $(PARALLEL) --target unit-tests recorder-tests api-tests capture-tests
	ctest --preset asan
	scripts/fuzz.sh 30

# ONLY names the fuzz targets, FUZZ_SECONDS is the time for each, and JOBS is how many run at once.
fuzz:
	scripts/fuzz.sh "$(FUZZ_SECONDS)" $(ONLY)

bench: build-tests
	cmake --build --preset test $(PARALLEL) --target bench-twin
	.venv/bin/python bench/run.py $(ONLY)

calibrate: build-tests
	@scripts/packages.sh calibrate
	.venv/bin/python bench/calibrate.py $(ONLY)

gpu-check: build
	@scripts/packages.sh gpu-check
	scripts/gpu-check.sh

clean:
	rm -rf build build-* dist
