# shellcheck shell=bash disable=SC2154
# Every check of the project. Part of ./x.

lint() {
    has shellcheck || install_packages shellcheck ShellCheck
    { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 ||
        rustup component add rustfmt clippy
    step "format and lints"
    local features verdict=(-D warnings)
    if ! rust_is_at_least 1.95; then
        echo "note: the code is held to the clippy of Rust 1.95, so this older one only warns" >&2
        verdict=(--cap-lints warn)
    fi
    shellcheck --external-sources x .ci/run bench/cargo scripts/*
    cargo fmt --all --check
    cargo fmt --check --manifest-path bench/Cargo.toml
    cargo clippy --workspace --all-features --all-targets -- "${verdict[@]}"
    cargo clippy -p cuda-doctor --no-default-features --all-targets -- "${verdict[@]}"
    for features in '' dlpack half nvjitlink nvrtc nvvm; do
        cargo clippy -p cuda-rs --no-default-features --features "$features" -- "${verdict[@]}"
    done
    bench/cargo clippy --all-targets --target-dir "$(target_dir)" -- "${verdict[@]}"
    # This also builds the docs, and fails on a warning in them.
    check_api
}

# Commits all of a folder to a new git repository there.
make_repository() {
    git -C "$1" init --quiet
    git -C "$1" add --all
    git -C "$1" -c user.name=test -c user.email=test@example.com commit --quiet -m copy
}

# A crate outside the checkout, which takes cuda-sys from a git URL with its default features.
test_downstream() {
    step "a downstream crate"
    scratch=$(mktemp -d)
    mkdir "$scratch/repo"
    tar -c --exclude=target --exclude='./.[a-z]*' . | tar -x -C "$scratch/repo"
    make_repository "$scratch/repo"
    cargo new --quiet --vcs none "$scratch/user"
    echo "cuda-sys = { git = \"file://$scratch/repo\" }" >>"$scratch/user/Cargo.toml"
    echo 'fn main() { println!("{:?}", unsafe { cuda_sys::cuInit(0) }); }' >"$scratch/user/src/main.rs"
    cp Cargo.lock "$scratch/user"
    local target
    target=$(target_dir)/downstream
    cargo build --manifest-path "$scratch/user/Cargo.toml" --target-dir "$target"
    assert_links_driver "$target/debug/user"
    [[ $("$target/debug/user") == *'(0)' ]] || die "the downstream program could not start the driver"
}

assert_links_driver() {
    local dynamic
    dynamic=$(readelf --dynamic "$1")
    [[ $dynamic == *'(NEEDED)'*'[libcuda.so.1]'* ]] || die "$1 does not link libcuda.so.1"
    [[ $dynamic != *PATH\)* ]] || die "$1 has a run-time search path"
}

# A downstream crate that embeds a kernel, and so needs no toolkit to run.
test_embedding() {
    step "a downstream build script"
    local user=$scratch/embeds target answer
    cargo new --quiet --vcs none "$user"
    cp Cargo.lock "$user"
    cat >>"$user/Cargo.toml" <<EOF
cuda-rs = { git = "file://$scratch/repo", default-features = false }
[build-dependencies]
cuda-rs = { git = "file://$scratch/repo", features = ["dynamic-loading"] }
EOF
    cat >"$user/build.rs" <<'EOF'
fn main() -> cuda_rs::Result<()> {
    let architectures = [8, 9].map(|major| cuda_rs::ComputeCapability::new(major, 0));
    cuda_rs::Program::new(cuda_rs::Source::file("src/k.cu")?).embed("k", &architectures)
}
EOF
    cat >"$user/src/main.rs" <<'EOF'
#![forbid(unsafe_code)]
fn main() -> cuda_rs::Result<()> {
    let module = cuda_rs::Device::get(0)?.context()?.load_embedded(cuda_rs::include_kernels!("k"))?;
    module.global::<i32>("answer")?.get().map(|answer| println!("{answer}"))
}
EOF
    echo '#include "answer.h"' >"$user/src/k.cu"
    target=$(target_dir)/downstream
    for answer in 41 42; do
        echo "__device__ int answer = $answer;" >"$user/src/answer.h"
        cargo build --quiet --manifest-path "$user/Cargo.toml" --target-dir "$target"
        [[ $(CUDA_HOME=/nowhere "$target/debug/embeds") == "$answer" ]] || die "a changed header was not embedded"
    done
}

# Takes each wait out of a copy of the library in turn. The random programs must notice.
test_mutants() {
    step "the library with a wait taken out"
    local copy=$scratch/repo file mutation
    local random=(cargo test --quiet --manifest-path "$copy/Cargo.toml" --target-dir "$(target_dir)/downstream"
        -p cuda-rs --features dynamic-loading --test device random)
    simulate
    CUDA_SIM_SEED=1 "${random[@]}" >"$scratch/log" 2>&1 || die "the intact copy fails: $(<"$scratch/log")"
    while IFS='|' read -r file mutation; do
        sed "$mutation" "cuda-rs/src/$file" >"$copy/cuda-rs/src/$file"
        cmp -s {.,"$copy"}/"cuda-rs/src/$file" && die "the mutation $mutation no longer applies"
        "${random[@]}" --no-run 2>"$scratch/log" || die "$(<"$scratch/log")"
        CUDA_SIM_SEED=1 "${random[@]}" >/dev/null 2>&1 && die "no test noticed $mutation"
        echo "noticed: $mutation" >&2
        cp "cuda-rs/src/$file" "$copy/cuda-rs/src/$file"
    done <<'EOF'
memory/order.rs|s/unsafe { event.hold_up(raw) }/Ok::<_, crate::Error>(())/
memory/order.rs|s/Access::Write if !self.readers.0.is_empty()/Access::Write if false/
memory/order.rs|s/unsafe { event.hold_up(errands) }/Ok(())/
memory/order.rs|s/self.await_conflicts(Access::Read)/Ok(())/
memory/order.rs|s/^        self.await_device()?;//
memory/order.rs|s/for queue in self.regulars.dismiss()/for queue in self.regulars.dismiss().into_iter().take(0)/
memory/order.rs|s/self.take_in(other);//
memory/allocation.rs|s/whole.usage.take_in(&self.usage);//
memory/copy.rs|s/let ended = self.synchronize();/let ended: Result<()> = Ok(());/
EOF
}

test_all() {
    cd "$root" || exit
    setup
    lint
    simulate_unless_gpu

    step "tests, with the driver loaded at run time"
    CUDA_SIM_SEED=${CUDA_SIM_SEED-1} cargo test --workspace --features cuda-rs/dlpack,cuda-rs/half
    step "the examples"
    local example
    for example in cuda-rs/examples/*.rs; do
        # The simulator has no tensor maps or clusters.
        [[ $example == */tiles.rs ]] && is_simulated && continue
        CUDA_RS_CACHE_MB=0 cargo run --quiet -p cuda-rs --all-features --example "$(basename "$example" .rs)"
    done
    step "the benchmark, at small sizes"
    local mode
    for mode in '' sweep first scale soak; do
        bench/cargo run --quiet --target-dir "$(target_dir)" -- --quick ${mode:+"$mode"} >/dev/null
    done

    # A workspace build unifies features, so linking directly takes runs of its own. On the
    # simulator these have no seed, so that both of its orders are tested.
    step "tests, with the libraries linked"
    cargo test -p cuda-sys -p nvvm-sys --features nvvm-sys/nvrtc,nvvm-sys/nvjitlink
    cargo test -p cuda-doctor --no-default-features
    CUDA_SIM_SEED='' cargo test -p cuda-rs -p samples --no-default-features --features cuda-rs/nvrtc --tests
    assert_links_driver "$(target_dir)/debug/deviceSelect"
    test_downstream
    test_embedding
    test_mutants
    test_toolkit 12.9
    test_packaging_quickly
}
