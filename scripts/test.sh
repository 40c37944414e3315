# shellcheck shell=bash disable=SC2154
# Every check of the project. Part of ./x.

lint() {
    has shellcheck || install_packages shellcheck ShellCheck
    { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 ||
        rustup component add rustfmt clippy
    step "format and lints"
    shellcheck --external-sources x .ci/run scripts/*
    cargo fmt --all --check
    cargo fmt --check --manifest-path bench/Cargo.toml
    cargo clippy --workspace --all-targets -- -D warnings
    cargo clippy -p cuda-doctor --no-default-features --all-targets -- -D warnings
    cargo clippy -p cuda-rs --no-default-features -- -D warnings
    cargo clippy --manifest-path bench/Cargo.toml --target-dir "$(target_dir)" -- -D warnings
    step "docs"
    RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps --lib
}

target_dir() {
    cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# A crate outside the checkout, which takes cuda-sys from a git URL with its default features.
test_downstream() {
    step "a downstream crate"
    scratch=$(mktemp -d)
    mkdir "$scratch/repo"
    tar -c --exclude=./.git --exclude=target --exclude='./.[a-z]*' . | tar -x -C "$scratch/repo"
    git -C "$scratch/repo" init --quiet
    git -C "$scratch/repo" add --all
    git -C "$scratch/repo" -c user.name=test -c user.email=test@example.com commit --quiet -m copy
    cargo new --quiet --vcs none "$scratch/user"
    echo "cuda-sys = { git = \"file://$scratch/repo\" }" >>"$scratch/user/Cargo.toml"
    echo 'fn main() { println!("{:?}", unsafe { cuda_sys::cuInit(0) }); }' >"$scratch/user/src/main.rs"
    cp Cargo.lock "$scratch/user"
    local target
    target=$(target_dir)/downstream
    cargo build --manifest-path "$scratch/user/Cargo.toml" --target-dir "$target"
    assert_links_driver "$target/debug/user"
}

assert_links_driver() {
    local dynamic
    dynamic=$(readelf --dynamic "$1")
    [[ $dynamic == *'(NEEDED)'*'[libcuda.so.1]'* ]] || die "$1 does not link libcuda.so.1"
    [[ $dynamic != *PATH\)* ]] || die "$1 has a run-time search path"
}

test_all() {
    cd "$root" || exit
    setup
    lint
    local gpu=()
    if [[ -n $(driver_version) ]]; then gpu=(--include-ignored --test-threads=1); fi

    step "tests, with the driver loaded at run time"
    cargo test --workspace --lib --bins --tests -- "${gpu[@]}"
    cargo test --workspace --doc

    # A workspace build unifies features, so linking directly takes runs of its own.
    step "tests, with the libraries linked"
    cargo test -p nvvm-sys --features nvrtc
    cargo build -p samples --no-default-features
    assert_links_driver "$(target_dir)/debug/deviceSelect"
    if ((${#gpu[@]})); then
        cargo test -p cuda-rs -p samples --no-default-features --features cuda-rs/nvrtc --tests -- "${gpu[@]}"
    else
        step "skipped: a program that links the driver cannot start without one"
    fi
    test_downstream
}
