# bisectbot.yml for a C or C++ project that pins a commit of a CMake library, and finds it with
# find_package(). Change the names, and add the options that your CI passes to cmake.

upstream:
  repo: https://github.com/example/flint
  ignore: ["doc/**", "test/**", ".github/**", "*.md"]

pin:
  # A file with the commit in it, a CMake file with its GIT_TAG, or a submodule.
  file: flint-commit.txt

# There is no wheels section, so every candidate is built. What is installed into $BISECT_OUT is
# cached, and reaches the test as $BISECT_ARTIFACTS.
build:
  run: |
    cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF
    cmake --build build
    cmake --install build --prefix "$BISECT_OUT"
  estimate: 5m
  # With the build folder kept, ninja compiles only what a commit changed.
  keep: [build]

test:
  # A compile error here is a failure like any other, and can be the one that is traced.
  setup: |
    cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$BISECT_ARTIFACTS"
    cmake --build build
  run: ctest --test-dir build --output-on-failure
  keep: [build]
