# shellcheck shell=bash disable=SC2154,SC2030,SC2031
# The tests on other toolkits and in other layouts, always on the simulator. Part of ./x.

toolkits=(11.8 12.0 12.9 13.0 13.5)

wheels_dir() { echo "$(data_dir)/toolkits/$1"; }
need_wheels() { [[ -d $(wheels_dir "$1") ]] || fetch_toolkit "$1" "$(wheels_dir "$1")"; }

# Cargo, with a profile of their own for these crates. They compile sooner, and land beside the
# usual toolkit's build, not over it. What depends on no toolkit is shared with that build.
matrix_cargo() {
    local package options=(--color never)
    for package in cuda-toolkit cuda-sys nvvm-sys cuda-rs; do
        options+=("--config=profile.dev.package.$package."{debug,incremental}"=false")
    done
    cargo "${options[@]}" "$@"
}

# Builds, and fails on a warning. With `-D warnings` every dependency would be built again.
build_cleanly() {
    matrix_cargo "$@" 2>"$work/log" || die "$(<"$work/log")"
    ! grep -q '^warning' "$work/log" || die "the build has warnings: $(grep -vE '^ +(Compiling|Executable)' "$work/log")"
}

# Gives a subshell an empty folder, `work`, and no toolkit or simulator from its caller.
start_afresh() {
    cd "$root" || exit
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    target=$(target_dir)
    unset CUDA_HOME CUDA_PATH CUDA_ROOT CUDA_TOOLKIT_PATH CONDA_PREFIX "${!CUDA_SIM_@}"
}

# Makes the driver a simulator that is built on the chosen toolkit's header.
simulate_for_toolkit() {
    build_cleanly build -p cuda-sim
    export CUDA_SIM_DIR=$work/sim CUDA_SIM_SEED=1 CUDA_RS_CACHE_MB=0
    install -D "$target/debug/libcuda_sim.so" "$CUDA_SIM_DIR/libcuda.so.1"
    ln -s libcuda.so.1 "$CUDA_SIM_DIR/libcuda.so"
    export LD_LIBRARY_PATH=$CUDA_SIM_DIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Copies the samples that were last built to a folder, with their inputs.
keep_samples() {
    install -D -t "$1" "${samples[@]/#/$target/debug/}"
    (cd "$1" && "$target/debug/examples/kernels" >/dev/null)
}

# Runs a sample in the folder that it was kept in. What it says goes to the log.
run_kept() {
    local arguments=()
    [[ $2 != vector_add ]] || arguments=(add.ptx)
    (cd "$1" && "./$2" "${arguments[@]}") >"$work/log" 2>&1
}

# Prints each of the driver's symbols on standard input that came after a version, such as 12000.
# The Nth form of a function is its symbol `_vN`, and has its Nth type in cudaTypedefs.h.
newer_symbols() {
    local typedefs=$1 version=$2 symbol form since
    sed -n 's/.*CUDAAPI *\*PFN_\(cu[[:alnum:]]*\)_v\([0-9]*\)).*/\1 \2/p' "$typedefs" |
        sort -u -k1,1 -k2,2n >"$work/dates"
    while read -r symbol; do
        form=1
        [[ $symbol != *_v[0-9] ]] || form=${symbol##*_v}
        since=$(awk -v name="${symbol%_v[0-9]}" -v form="$form" '$1 == name && ++n == form { print $2 }' "$work/dates")
        [[ -n $since ]] && ((since <= version)) || echo "$symbol (${since:-undated})"
    done
}

# The loader refuses a linked program if the driver lacks even one of its symbols.
test_imports() {
    local major=$1 typedefs program imports newer
    typedefs=$(find -H "$CUDA_HOME" -name cudaTypedefs.h -print -quit)
    for program in "${@:2}"; do
        imports=$(nm --dynamic --undefined-only "$program" | awk '$2 ~ /^cu[A-Z]/ { print $2 }')
        [[ -n $imports ]] || die "$program does not link the driver"
        newer=$(newer_symbols "$typedefs" "${major}000" <<<"$imports")
        [[ -z $newer ]] || die "$program imports what a driver for CUDA $major.0 lacks; call it with since(): $newer"
    done
}

# Runs the samples in a folder on the first driver of their toolkit's major version.
test_first_driver() (
    local version=$1 major=${1%.*} dir=$2 name
    export CUDA_SIM_DRIVER_VERSION=$major.0 CUDA_SIM_REPORT=calls
    ((major > 11)) || export CUDA_SIM_DEVICES=a100:memory_pools_supported=0
    # A GPU would be given a cubin. This kernel is valid in older PTX too, so it can run here.
    sed -i "s/^\.version .*/.version $((major - 4)).0/" "$dir/add.ptx"
    for name in "${samples[@]}"; do
        if [[ $version == *.0 || $name == deviceSelect || $name == vector_add ]]; then
            run_kept "$dir" "$name"
        elif [[ $major == 11 && $name == uvmlite ]]; then
            ! run_kept "$dir" "$name" && grep -q 'nvJitLink could not be loaded' "$work/log"
        else
            # It offers the cubin first. The simulator runs none, so it goes on to the PTX.
            ! run_kept "$dir" "$name" && grep -q 'called: cuModuleLoadDataEx [2-9]$' "$work/log" &&
                grep -q "but this driver supports CUDA $major.0" "$work/log"
        fi || die "$name in $dir, on a driver for CUDA $major.0: $(<"$work/log")"
    done
)

# A program outside the checkout uses every compiler that the toolkit has, with no search path.
test_downstream_compilers() {
    local version=$1 user=$work/compiles expected=(C++ IR) output
    cargo new --quiet --vcs none "$user"
    cp Cargo.lock "$user"
    cat >>"$user/Cargo.toml" <<END
cuda-rs = { path = "$root/cuda-rs", features = ["dynamic-loading"] }
[profile.dev]
debug = "line-tables-only"
END
    cp samples/kernels/uvmlite64.ll "$user/src"
    cat >"$user/src/main.rs" <<'END'
use cuda_rs::{ComputeCapability, Program, Source};

fn main() -> cuda_rs::Result<()> {
    let cpp = Source::cuda("#include <cuda_fp16.h>\n__global__ void k(half *x) { *x = 1.0f; }");
    let ir = unsafe { Source::nvvm_ir(include_str!("uvmlite64.ll")) };
    for name in std::env::args().skip(1) {
        let program = match &*name {
            "C++" => Program::new(cpp.clone()),
            "IR" => Program::new(ir.clone()),
            _ => Program::new(cpp.clone()).link(ir.clone()),
        };
        println!("{}", program.compile(ComputeCapability::new(8, 0))?.ptx().unwrap());
    }
    Ok(())
}
END
    (cd "$user" && build_cleanly build --target-dir "$target")
    mv "$target/debug/compiles" "$user"
    [[ $(readelf --dynamic "$user/compiles") != *PATH\)* ]] || die "the program has a run-time search path"
    [[ $version == 11.* ]] || expected+=(linked)
    output=$(cd "$user" && env -i CUDA_HOME="$CUDA_HOME" CUDA_RS_CACHE_MB=0 ./compiles "${expected[@]}")
    [[ $(grep -cF "release $version," <<<"$output") == "${#expected[@]}" ]] ||
        die "not all of ${expected[*]} came from CUDA $version: $output"
}

# Runs the tests that need no GPU on one toolkit's wheels.
test_toolkit() (
    local version=$1 tests=(test --workspace --features 'cuda-rs/dlpack,cuda-rs/half') linked
    need_wheels "$version"
    start_afresh
    CUDA_HOME=$(wheels_dir "$version")
    export CUDA_HOME

    step "CUDA $version: building"
    simulate_for_toolkit
    build_cleanly "${tests[@]}" --no-run
    keep_samples "$work/loaded"
    step "CUDA $version: tests"
    matrix_cargo "${tests[@]}"

    step "CUDA $version: on a driver for CUDA ${version%.*}.0"
    build_cleanly build -p cuda-rs -p samples --no-default-features --features cuda-rs/nvrtc,cuda-rs/dlpack \
        --bins --example kernels --test device --test hardware --message-format=json-render-diagnostics >"$work/built"
    keep_samples "$work/linked"
    mapfile -t linked < <(sed -n '/"kind":\["example"\]/d; s/.*"executable":"\([^"]*\)".*/\1/p' "$work/built")
    ((${#linked[@]} > ${#samples[@]})) || die "cargo did not name the linked programs"
    test_imports "${version%.*}" "${linked[@]}"
    test_first_driver "$version" "$work/linked"
    test_first_driver "$version" "$work/loaded"

    step "CUDA $version: a downstream program that compiles"
    test_downstream_compilers "$version"
)

# Fills a folder with links to all that is in some others.
link_into() {
    local dir
    mkdir -p "$1"
    for dir in "${@:2}"; do cp -rsf "$dir/." "$1"; done
}

# Each `layout_` function makes a toolkit appear, and exports the variable that leads to it.
layout_conda() {
    export CONDA_PREFIX
    CONDA_PREFIX=$(data_dir)/toolkits/conda
    [[ -e $CONDA_PREFIX/complete ]] && return
    micromamba create --quiet --yes --prefix "$CONDA_PREFIX" --override-channels --channel conda-forge \
        cuda-version=13.0 cuda-{cudart,driver,nvrtc}-dev cuda-nvvm-{impl,tools} cuda-crt-dev_linux-64 libnvjitlink-dev=13.0
    touch "$CONDA_PREFIX/complete"
}

# This one and the next are links to wheels, as the real ones are gigabytes. The simulator has the
# names of a link stub, so it stands in for that.
layout_installer() {
    local wheels platform
    wheels=$(wheels_dir 12.9)/nvidia platform=targets/$(uname -m)-linux
    export CUDA_HOME=$work/cuda-12.9
    link_into "$CUDA_HOME/$platform/include" "$wheels"/*/include
    link_into "$CUDA_HOME/$platform/lib" "$wheels"/{cuda_nvrtc,nvjitlink}/lib
    link_into "$CUDA_HOME/nvvm" "$wheels/cuda_nvcc/nvvm"
    ln -s "$platform/include" "$CUDA_HOME/include"
    ln -s "$platform/lib" "$CUDA_HOME/lib64"
    mkdir "$CUDA_HOME/lib64/stubs"
    ln -s "$work/sim/libcuda.so.1" "$CUDA_HOME/lib64/stubs/libcuda.so"
}

layout_debian() {
    local wheels lib
    wheels=$(wheels_dir 11.8)/nvidia lib=$work/usr/lib/$(uname -m)-linux-gnu
    export CUDA_HOME=$work/usr
    link_into "$CUDA_HOME/include" "$wheels"/*/include "$wheels/cuda_nvcc/nvvm/include"
    link_into "$lib" "$wheels"/{cuda_nvrtc/lib,cuda_nvcc/nvvm/lib64}
    link_into "$CUDA_HOME/lib/nvidia-cuda-toolkit/libdevice" "$wheels/cuda_nvcc/nvvm/libdevice"
    mkdir "$lib/stubs"
    ln -s "$work/sim/libcuda.so.1" "$lib/stubs/libcuda.so"
}

# Builds the samples on a layout, linked against its stub, and runs them.
test_layout() (
    local name found
    step "the samples in the $1 layout"
    start_afresh
    "layout_$1"
    found=$(matrix_cargo run --quiet -p cuda-toolkit)
    [[ $found == *" in ${CUDA_HOME-$CONDA_PREFIX} ("* ]] || die "another toolkit was chosen: $found"
    simulate_for_toolkit
    build_cleanly build -p samples --no-default-features --bins --example kernels
    keep_samples "$work/linked"
    for name in "${samples[@]}"; do
        assert_links_driver "$work/linked/$name"
        run_kept "$work/linked" "$name" || die "$name failed: $(<"$work/log")"
    done
)

# A toolkit that lacks a header of one sample's builds the rest, and that one says why.
test_missing_header() (
    local status=0
    step "the samples on a toolkit that lacks a header"
    start_afresh
    layout_installer
    rm "$CUDA_HOME/include/cooperative_groups.h"
    matrix_cargo build --quiet -p samples
    "$target/debug/simpleAWBarrier" >"$work/log" 2>&1 || status=$?
    [[ $status == 2 && $(<"$work/log") == *'lacks "cooperative_groups.h"'* ]] ||
        die "simpleAWBarrier did not say what it lacks: $(<"$work/log")"
)

test_matrix() {
    local version
    setup
    for version in "${toolkits[@]}"; do test_toolkit "$version"; done
    for version in "${toolkits[@]}"; do CUDA_HOME=$(wheels_dir "$version") check_api; done
    test_layout installer
    test_layout debian
    test_missing_header
    if has micromamba; then
        test_layout conda
    else
        echo "note: the conda layout was not tested, as that needs micromamba" >&2
    fi
}
