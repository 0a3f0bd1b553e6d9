# bisectbot.yml for a project that pins its upstream as a git submodule, in any language.

upstream:
  repo: https://github.com/llvm/llvm-project
  branch: main
  # Leave out what you do not build: such commits cost nothing.
  ignore: ["clang/**", "flang/**", "libc/**", "libcxx/**", "lldb/**", "*/docs/**", "*/test/**"]

pin:
  file: externals/llvm-project

# There is no wheels section, so every candidate is built. What is left in $BISECT_OUT is cached, and
# reaches the test as $BISECT_ARTIFACTS.
build:
  run: |
    cmake -S llvm -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DLLVM_ENABLE_PROJECTS=mlir \
      -DLLVM_TARGETS_TO_BUILD=host -DLLVM_INSTALL_UTILS=ON
    cmake --build build
    cmake --install build --prefix "$BISECT_OUT"
  estimate: 40m
  keep: [build]

test:
  # A compile error here is a failure like any other, and can be the one that is traced.
  setup: |
    cmake -S . -B build -G Ninja -DMLIR_DIR="$BISECT_ARTIFACTS/lib/cmake/mlir"
    cmake --build build
  run: ctest --test-dir build --output-on-failure
  keep: [build]
