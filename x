#!/usr/bin/env bash
# The project's commands: `./x help` lists them. This builds the crate in xtask/ and starts it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

if ! command -v cargo >/dev/null; then
    echo "error: Rust 1.85 or later is needed: see https://rustup.rs" >&2
    exit 1
fi
# Rust links with the C compiler.
command -v cc >/dev/null || "$root/scripts/install-packages" build-essential gcc

# Not `cargo run`, which would pass its variables on to every command. The caller's target and
# flags are meant for the workspace.
target=${CARGO_TARGET_DIR:-$root/target}/xtask
env -u CARGO_BUILD_TARGET -u RUSTFLAGS -u CARGO_ENCODED_RUSTFLAGS \
    cargo build --quiet --manifest-path "$root/xtask/Cargo.toml" --target-dir "$target"
XTASK_ROOT=$root exec "$target/debug/xtask" "$@"
