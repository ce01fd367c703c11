# shellcheck shell=bash
# Sourced by the other scripts. Installs what Debian 12 lacks, configures
# build/, and leaves the shell in the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

install_packages() {
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

install_packages ca-certificates ccache clang-22 cmake g++ libboost-context-dev \
  libgmock-dev libgtest-dev libmlir-22-dev libzstd-dev lld-22 llvm-22-dev \
  llvm-22-tools mlir-22-tools ninja-build python3-dev python3-venv zlib1g-dev

[[ -x build/venv/bin/pip ]] || /usr/bin/python3 -m venv build/venv
export PATH=$PWD/build/venv/bin:$PATH

if ! command -v ptxas >/dev/null; then
  pip install --quiet --no-deps nvidia-cuda-nvcc==13.0.88
  ln -sfr build/venv/lib/python3*/site-packages/nvidia/cu13/bin/ptxas build/venv/bin/
fi

export CMAKE_CXX_COMPILER_LAUNCHER=ccache
# Without these, ccache refuses files that use a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
cmake --preset default
