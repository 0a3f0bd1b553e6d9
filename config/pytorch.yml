# bisectbot.yml for a backend that pins a PyTorch nightly.
# Change the pin files and the test section.
#
# This file has NOT been run against PyTorch itself. Its build follows PyTorch's own instructions;
# try it with `bisectbot doctor --build` before you rely on it.

upstream:
  repo: https://github.com/pytorch/pytorch
  branch: main
  # Commits that touch only these cannot change the result, and are never built.
  # .ci and .github/scripts are not among them: they pin the Triton, the NCCL and the CUDA libraries
  # of a GPU wheel.
  ignore: ["docs/**", "test/**", "benchmarks/**", ".github/workflows/**", "*.md"]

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
# A build needs a large machine: GitHub's hosted runners promise only 14 GB of disk, and stop a job
# after six hours. Remove the section if you have none.
build:
  run: |
    python -m pip install --quiet -r requirements.txt
    # Without MKL the build has no LAPACK, and so torch.linalg fails at every commit.
    if [ "$(uname -m)" = x86_64 ]; then
      python -m pip install --quiet mkl-static mkl-include
    fi
    export CMAKE_PREFIX_PATH="$(python -c 'import sys; print(sys.prefix)')"
    export USE_CUDA="${USE_CUDA:-0}" BUILD_TEST=0
    # Hosted runners have no ccache. Its cache goes in the steps' home folder, which lasts.
    if command -v ccache >/dev/null; then
      export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
    fi
    # A source build would call itself 2.Na0+gitabcdef0, and trip version checks.
    if [ -n "${BISECT_VERSION:-}" ]; then
      export PYTORCH_BUILD_VERSION="$BISECT_VERSION" PYTORCH_BUILD_NUMBER=1
    fi
    # The staged package would keep files that this commit does not have.
    rm -rf build/lib.* build/bdist.*
    python -m pip wheel --verbose --no-build-isolation --no-deps -w "$BISECT_OUT" .
  timeout: 5h
  estimate: 90m
  # PyTorch generates headers into its source tree. If they were removed, the next build would write
  # them again and compile nearly everything.
  keep:
    - build
    - aten/src/ATen/Config.h
    - aten/src/ATen/cuda/CUDAConfig.h
    - torch/csrc/api/include/torch/version.h
    - torch/headeronly/version.h
    - "torch/csrc/**/generated"
  # Commits that change only these share one build.
  overlay: ["torch/**/*.py"]

test:
  # Name a version that the whole range has wheels for. A runner's python3 may be too new:
  # ubuntu-latest is moving to 3.14.
  python: python3.12
  requirements: [test-requirements.txt, pytest]
  setup: python -m pip install --no-build-isolation --no-deps --editable .
  # BISECT_TESTS holds the tests that failed, so that each trial runs only those.
  run: python -m pytest ${BISECT_TESTS:-test}
  timeout: 30m
  keep: [build]

budget:
  builds: 12

github:
  workflows: [roll-pytorch.yml]
