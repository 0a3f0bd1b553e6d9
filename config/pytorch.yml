# bisectbot.yml for a backend that pins a PyTorch nightly.
# Change the pin files and the test section; the rest suits any such project.

upstream:
  repo: https://github.com/pytorch/pytorch
  branch: main
  # Commits that touch only these cannot change the result, and are never built.
  ignore: ["docs/**", "test/**", "benchmarks/**", ".github/**", ".ci/**", "*.md"]

pin:
  file: [pytorch-hash.txt, pytorch-requirements.txt, torchvision-requirements.txt]
  # If your pull requests name the upstream one that they need, say where.
  # pull_request_file: .torch_pin

# Nightlies narrow the range to one day before anything is built.
wheels:
  index: https://download.pytorch.org/whl/nightly/cpu
  package: torch
  siblings: [torchvision]

# Without this section, the answer is two neighbouring nightlies and their ranked suspects.
build:
  run: |
    python -m pip install --quiet -r requirements.txt
    # A source build would call itself 2.Na0+gitabcdef0, and trip version checks.
    if [ -n "${BISECT_VERSION:-}" ]; then
      export PYTORCH_BUILD_VERSION="$BISECT_VERSION" PYTORCH_BUILD_NUMBER=1
    fi
    # The staged package would keep files that this commit does not have.
    rm -rf build/lib.* build/bdist.*
    python -m pip wheel --verbose --no-build-isolation --no-deps -w "$BISECT_OUT" .
  timeout: 5h
  estimate: 90m
  # Later builds are incremental.
  keep: [build]
  # Commits that change only these share one build.
  overlay: ["torch/**/*.py"]

test:
  requirements: [test-requirements.txt, pytest]
  setup: python -m pip install --no-build-isolation --no-deps --editable .
  # BISECT_TESTS holds the tests that failed, so that each trial runs only those.
  run: python -m pytest ${BISECT_TESTS:-test}
  timeout: 30m
  keep: [build]

steps:
  env:
    USE_CUDA: "0"
    BUILD_TEST: "0"
    CMAKE_C_COMPILER_LAUNCHER: ccache
    CMAKE_CXX_COMPILER_LAUNCHER: ccache
    CCACHE_DIR: /var/cache/ccache
    CCACHE_MAXSIZE: 25G
  # Make this folder first, owned by the user who runs bisectbot.
  writable: [/var/cache/ccache]

budget:
  builds: 12

github:
  workflows: [roll-pytorch.yml]
