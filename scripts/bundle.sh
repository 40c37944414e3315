# shellcheck shell=bash disable=SC2154
# Packs the programs for a GPU host. Part of ./x.

# Builds with cargo, and prints the path of each program that it made.
programs() {
    workspace "$@" --release --message-format=json-render-diagnostics |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}

bundle() {
    local dir=$1 built program name
    [[ ! -e $dir || -f $dir/tests/device && -f $dir/run || -z $(ls -A "$dir") ]] ||
        die "$dir holds files that are not a bundle's; name a new or empty folder"
    setup
    step "building the bundle"
    mkdir -p "$dir/bin" "$dir/tests"
    built=$(programs test --no-run -p cuda-rs -p samples -p cuda-sim-conformance --features cuda-rs/dlpack,cuda-rs/half \
        --test device --test fault --test hardware --test no_heap --test kernels --test programs --test conformance)
    while read -r program; do
        name=$(basename "$program")
        if [[ $name == *-* ]]; then
            install -s "$program" "$dir/tests/${name%-*}"
        elif [[ " ${samples[*]} " == *" $name "* ]]; then
            install -s "$program" "$dir/bin"
        fi
    done <<<"$built"
    built=$(programs build -p cuda-rs -p cuda-doctor --all-features --examples --bins)
    while read -r program; do
        if [[ $program == */examples/* ]]; then name=examples; else name=bin; fi
        install -sD -t "$dir/$name" "$program"
    done <<<"$built"
    "$root/bench/cargo" build --release --bins --examples --target-dir "$root/bench/target"
    program=$root/bench/target/release/examples/cublas
    [[ ! -e $program ]] || install -s "$program" "$dir/examples"
    install -s "$root/bench/target/release/bench" "$dir/bench"
    install "$root/scripts/bundle-run" "$dir/run"
    (cd "$dir" && kernels >/dev/null)
    step "$(du -sh "$dir" | cut -f1) in $dir; on the GPU host, start with: run test"
}
