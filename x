#!/usr/bin/env bash
# The project's tasks. Each does whatever set-up is missing first.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
samples=(deviceSelect uvmlite vector_add systemWideAtomics simpleAWBarrier)

usage() {
    cat <<'EOF'
usage: ./x setup              install libclang and, if there is none, a CUDA toolkit
       ./x run [NAME [ARGS]]  run one sample, or all five
       ./x kernels            write add.ptx and mul.ptx, for vector_add, to this folder
       ./x sim COMMAND...     run any command with the simulator as its driver
       ./x test               check the format, the lints and the docs, and run the tests
       ./x test --matrix      run the tests on CUDA 11.8, 12.0, 12.9, 13.0 and 13.5
       ./x test --packaging   check offline, reproducible and cross builds, the packages and a .deb
       ./x api                list the public API, as docs/api.txt has it
       ./x bundle DIR         pack the samples and the tests for a GPU host that has no Rust
EOF
}

step() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
# Cargo on the workspace, from the caller's folder, so that the caller's paths hold.
workspace() { cargo "$1" --manifest-path "$root/Cargo.toml" "${@:2}"; }
rust_is_at_least() { (($(cargo --version | cut -d. -f2) >= ${1#1.})); }
target_dir() { workspace metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'; }

# shellcheck source=scripts/setup.sh
. "$root/scripts/setup.sh"
# shellcheck source=scripts/sim.sh
. "$root/scripts/sim.sh"
# shellcheck source=scripts/test.sh
. "$root/scripts/test.sh"
# shellcheck source=scripts/api.sh
. "$root/scripts/api.sh"
# shellcheck source=scripts/matrix.sh
. "$root/scripts/matrix.sh"
# shellcheck source=scripts/package.sh
. "$root/scripts/package.sh"
# shellcheck source=scripts/bundle.sh
. "$root/scripts/bundle.sh"

sample() { workspace run --quiet --release -p samples --bin "$1" -- "${@:2}"; }
kernels() { workspace run --quiet --release -p samples --example kernels; }

run() {
    [[ $# == 0 || " ${samples[*]} " == *" $1 "* ]] || die "no sample is called '$1'; there are: ${samples[*]}"
    setup
    workspace build --release -p samples --bins --examples
    simulate_unless_gpu
    if (($#)); then
        sample "$@"
        return
    fi
    local name status failed=()
    scratch=$(mktemp -d)
    cd "$scratch"
    kernels >/dev/null
    for name in "${samples[@]}"; do
        step "$name"
        status=0
        if [[ $name == vector_add ]]; then sample "$name" add.ptx; else sample "$name"; fi || status=$?
        # 2 means that the sample waived a device that is not fit for it.
        ((status == 0 || status == 2)) || failed+=("$name")
    done
    ((${#failed[@]} == 0)) || die "these samples failed: ${failed[*]}"
}

scratch=
trap '[[ -z $scratch ]] || rm -rf "$scratch"' EXIT
case ${1-}:$# in
    setup:1) setup; workspace run --quiet -p cuda-toolkit ;;
    run:*) run "${@:2}" ;;
    kernels:1) setup; kernels ;;
    sim:1) usage >&2 && exit 2 ;;
    sim:*) setup; simulate; exec "${@:2}" ;;
    test:1) test_all ;;
    test:2)
        case $2 in
            --matrix) test_matrix ;;
            --packaging) test_packaging ;;
            *) usage >&2 && exit 2 ;;
        esac
        ;;
    api:1) setup; list_api ;;
    bundle:2) bundle "$2" ;;
    help:1 | --help:1 | -h:1) usage ;;
    *) usage >&2 && exit 2 ;;
esac
