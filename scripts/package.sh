# shellcheck shell=bash disable=SC2154
# The checks behind docs/packaging.md. Part of ./x.
#
# A check whose body is in round brackets changes the folder or the environment for itself alone.

packaging_tools=$(data_dir)
oldest_rust=1.85.0
cross_targets=(aarch64-unknown-linux-gnu x86_64-pc-windows-msvc)
libraries=(-p cuda-rs -p cuda-sys -p cuda-toolkit -p nvvm-sys)

# Runs a command that fills a folder, unless it has once run to its end.
fill_once() {
    [[ ! -e $1/.complete ]] || return 0
    step "installing $1"
    rm -rf "$1"
    mkdir -p "$(dirname "$1")"
    "${@:2}" "$1" >&2
    touch "$1/.complete"
}

# Without their dependencies, which are a C toolchain and libraries that the system has.
from_conda_forge() { micromamba create -q -y --no-deps --override-channels -c conda-forge "${@:2}" -p "$1"; }

fetch_oldest_rust() {
    local targets=("$(uname -m)-unknown-linux-gnu" "${cross_targets[@]}") parts
    parts=(rust "${targets[@]/#/rust-std-}")
    if has micromamba; then
        from_conda_forge "$1" "${parts[@]/%/=$oldest_rust}"
    else
        RUSTUP_HOME=$1 rustup toolchain install "$oldest_rust" --no-self-update --profile minimal \
            "${targets[@]/#/--target=}"
        ln -s "$1"/toolchains/*/bin "$1/bin"
    fi
}

use_oldest_rust() {
    grep -qx "rust-version = \"${oldest_rust%.0}\"" "$root/Cargo.toml" || die "rust-version is not $oldest_rust"
    fill_once "$packaging_tools/rust-$oldest_rust" fetch_oldest_rust
    CARGO_TARGET_DIR=$(target_dir)/oldest-rust
    export CARGO_TARGET_DIR CARGO_INCREMENTAL=0 PATH=$packaging_tools/rust-$oldest_rust/bin:$PATH
    [[ $("${RUSTC:-rustc}" --version) == "rustc $oldest_rust "* ]] || die "Rust $oldest_rust is not the one in use"
}

fetch_cargo_deny() {
    if has micromamba; then
        from_conda_forge "$2" "cargo-deny=$1"
    else
        cargo install --locked --root "$2" "cargo-deny@$1"
    fi
}

# One toolkit for three platforms: Linux's under targets/, where NVIDIA's cross packages go, and
# Windows's at the top.
fetch_cross_toolkit() {
    local platform
    fetch_toolkit 13000 "$1/host"
    for platform in win_amd64 manylinux2014_aarch64; do
        PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check \
            --no-deps --only-binary=:all: --platform "$platform" --target "$1/$platform" \
            nvidia-cuda-runtime==13.0.96 nvidia-{cuda-nvrtc,nvjitlink,nvvm}==13.0.88
    done
    mkdir "$1/targets"
    mv "$1/host/nvidia/cu13" "$1/targets/x86_64-linux"
    mv "$1/manylinux2014_aarch64/nvidia/cu13" "$1/targets/sbsa-linux"
    mv "$1"/win_amd64/nvidia/cu13/* "$1"
    rm -r "$1"/{host,manylinux2014_aarch64,win_amd64}
}

# The files that a commit of the working tree would hold.
copy_sources() {
    mkdir -p "$1"
    git -C "$root" ls-files -z --cached --others --exclude-standard |
        tar -c -C "$root" --null --ignore-failed-read -T - | tar -x -C "$1"
}

copy_and_vendor() {
    copy_sources "$1"
    (cd "$1" && cargo vendor --quiet --locked vendor >/dev/null)
}

toolkit_root() { workspace run --quiet -p cuda-toolkit | sed 's/^CUDA [0-9.]* in \(.*\) (.*)$/\1/'; }

check_oldest_rust() (
    step "Rust $oldest_rust checks the workspace"
    use_oldest_rust
    workspace check --locked --workspace --all-features
)

test_oldest_rust() (
    step "Rust $oldest_rust builds everything, and runs the libraries' tests"
    cd "$root" || exit
    simulate
    use_oldest_rust
    cargo build --locked --workspace --all-features --all-targets
    cargo test --locked --workspace --all-features --quiet --lib --test device --test discovery --test programs
)

# Asserts that a build script which ran for a target told cargo a line.
assert_script_said() {
    grep -qsF -- "$3" "$CARGO_TARGET_DIR/$1/debug/build/$2"-*/output || die "for $1, $2 did not say $3"
}

test_cross() (
    local arm=${cross_targets[0]} windows=${cross_targets[1]} target skip
    step "checking for $arm and $windows"
    { has aarch64-linux-gnu-gcc && [[ -e /usr/aarch64-linux-gnu/include/stdlib.h ]]; } ||
        install_packages 'gcc-aarch64-linux-gnu libc6-dev-arm64-cross' gcc-aarch64-linux-gnu
    { has clang && has llvm-lib; } || install_packages 'clang llvm' 'clang llvm'
    fill_once "$packaging_tools/cross-toolkit-13.0" fetch_cross_toolkit
    use_oldest_rust
    export CUDA_HOME=$packaging_tools/cross-toolkit-13.0

    # Microsoft's headers may not be passed on, and NVIDIA's need only `size_t` of them.
    mkdir -p "$scratch/msvc"
    echo '#include <stddef.h>' >"$scratch/msvc/stdlib.h"
    local flags="-ffreestanding -isystem $scratch/msvc" suffix=${windows//-/_}
    export "BINDGEN_EXTRA_CLANG_ARGS_$suffix=$flags" "CFLAGS_$suffix=$flags" "CC_$suffix=clang" "AR_$suffix=llvm-lib"
    export "BINDGEN_EXTRA_CLANG_ARGS_${arm//-/_}=--sysroot=/usr/aarch64-linux-gnu"

    for target in "${cross_targets[@]}"; do
        # What the build scripts said is read below, so none of it may be from an earlier run.
        rm -rf "${CARGO_TARGET_DIR:?}/$target"
        skip=()
        [[ $target != "$windows" ]] || skip=(--exclude cuda-sim)
        workspace check --locked --target "$target" --workspace "${skip[@]}" --all-features
        workspace check --locked --target "$target" -p cuda-sys -p nvvm-sys --features nvjitlink,nvrtc
        workspace check --locked --target "$target" -p cuda-rs --no-default-features
    done
    assert_script_said "$arm" cuda-sys "=include=$CUDA_HOME/targets/sbsa-linux/include"
    assert_script_said "$arm" nvvm-sys "=lib_dir=$CUDA_HOME/targets/sbsa-linux/lib"
    assert_script_said "$windows" cuda-sys "=include=$CUDA_HOME/include"
    assert_script_said "$windows" cuda-sys "link-search=native=$CUDA_HOME/lib/x64"
    assert_script_said "$windows" nvvm-sys "=lib_dir=$CUDA_HOME/bin/x86_64"
    assert_script_said "$windows" nvvm-sys "link-search=native=$CUDA_HOME/lib/x64"
)

# The advisories are left out: they need the network, and change with no change of ours.
test_dependency_policy() {
    local version=0.19.0
    step "the dependencies' licences, versions and sources"
    fill_once "$packaging_tools/cargo-deny-$version" fetch_cargo_deny "$version"
    "$packaging_tools/cargo-deny-$version/bin/cargo-deny" --manifest-path "$root/Cargo.toml" --workspace --locked \
        check bans licenses sources
}

# Runs a command, and fails if it so much as tries to use the network or to write outside a folder.
confine() {
    local trace=$scratch/trace strays
    strace --follow-forks --seccomp-bpf --quiet=all --decode-fds=path --signal=none \
        --trace=%file,socket --output="$trace" "${@:2}"
    grep -qF "\"$1/" "$trace" || die "the trace shows no use of $1"
    strays=$(awk -F '"' -v inside="$1" '
        /^[0-9]+ +socket\(AF_INET/ { print; next }
        /^[0-9]+ +open.*O_(WRONLY|RDWR|CREAT|TRUNC)/ ||
        /^[0-9]+ +(creat|f?ch(mod|own)|lchown|link|mkdir|mknod|rename|rmdir|symlink|truncate|unlink|utime)/ {
            # The quoted fields are paths. The first of a link is only read.
            for (i = ($1 ~ / (sym)?link/ ? 4 : 2); i < NF; i += 2) {
                path = $i
                if (path !~ /^\// && match($(i - 1), /<.*>/))
                    path = substr($(i - 1), RSTART + 1, RLENGTH - 2) "/" path
                # Cargo hands out its jobs through a pipe in /dev/fd.
                if (path ~ /^\/dev\/(null|fd\/[0-9]+)$/) continue
                if (index(path "/", inside "/") != 1 || path ~ /\/\.\.\//) print
            }
        }' "$trace")
    [[ -z $strays ]] || die "the build reached outside $1:"$'\n'"$strays"
}

test_offline() (
    step "building offline, with no driver, and writing only to the target folder"
    has strace || install_packages strace strace
    local sources=$scratch/offline target=$scratch/offline-target features
    copy_and_vendor "$sources"
    cd "$sources" || exit
    printf '%s\n' '[source.crates-io]' 'replace-with = "vendored"' '[source.vendored]' 'directory = "vendor"' \
        >>.cargo/config.toml
    # Cargo locks files in its home, and the C compiler has temporary ones.
    export CARGO_TARGET_DIR=$target CARGO_HOME=$target/cargo-home TMPDIR=$target/tmp CARGO_INCREMENTAL=0
    unset LD_LIBRARY_PATH
    mkdir -p "$CARGO_HOME" "$TMPDIR"
    for features in '' --no-default-features --all-features; do
        confine "$target" cargo build --frozen "${libraries[@]}" --lib ${features:+"$features"}
        if grep -E '"[^"]*(nvidia-smi|/dev/nvidia|/proc/driver/nvidia)|open.*/libcuda\.so\.1"' "$scratch/trace" >&2; then
            die "the build looked for a GPU or a driver"
        fi
    done
    # These run NVRTC and the C compiler in their build scripts.
    confine "$target" cargo build --frozen -p samples -p cuda-doctor
    [[ -z $(ls -A "$TMPDIR") ]] || die "the build left temporary files: $(ls -A "$TMPDIR")"
    rm -rf "$sources" "$target"
)

# The recipe of docs/packaging.md, in a new folder, with the toolkit under a path inside it.
build_deb() (
    has dpkg || die "the Debian package needs a system with dpkg"
    { has dh && dpkg-checkbuilddeps "$root/packaging/debian/control"; } 2>/dev/null ||
        install_packages 'build-essential debhelper libclang-dev' debhelper
    copy_and_vendor "$1/cuda-rs"
    ln -s "$(toolkit_root)" "$1/toolkit"
    cd "$1/cuda-rs" || exit
    cp -r packaging/debian .
    grep -qx "version = \"$(dpkg-parsechangelog -S Version)\"" Cargo.toml ||
        die "packaging/debian/changelog does not have the workspace's version"
    CUDA_HOME=$1/toolkit env -u LD_LIBRARY_PATH dpkg-buildpackage --build=binary --no-sign >&2
)

# Builds the package, and keeps it in out/ with the unstripped programs of both link modes.
build_for_comparison() (
    local built=(cuda-doctor "${samples[@]}")
    built=("${built[@]/#/target/release/}")
    build_deb "$1"
    cd "$1/cuda-rs" || exit
    install -D -t ../out ../*.deb
    install -D -t ../out/loading "${built[@]}"
    CUDA_HOME=$1/toolkit debian/rules override_dh_auto_build FEATURES=--no-default-features >&2
    install -D -t ../out/linked "${built[@]}"
    assert_links_driver ../out/linked/deviceSelect
    rm -rf "$1/cuda-rs"
)

test_reproducible() {
    step "two builds, with the sources and the toolkit in different folders"
    local toolkit program
    toolkit=$(toolkit_root)
    build_for_comparison "$scratch/deb"
    build_for_comparison "$scratch/another/deb-elsewhere"
    diff --recursive "$scratch"/{deb,another/deb-elsewhere}/out >&2 || die "the two builds differ"
    # A toolkit in a system folder is one that the programs look for by name.
    [[ $toolkit != /usr* && $toolkit != /opt/cuda ]] || toolkit=$scratch
    for program in "$scratch"/deb/out/*/*; do
        [[ $(readelf --dynamic "$program") != *PATH\)* ]] || die "$program has a run-time search path"
        if grep -aoF -e "$scratch" -e "$root/" -e "$toolkit" -e "$HOME/." "$program" >&2; then
            die "$program holds a path of this machine"
        fi
    done
}

# Runs the installed samples from an empty folder. `vector_add` gets the file that is named.
run_installed_samples() (
    local name
    cd "$(mktemp -d -p "$scratch")" || exit
    for name in "${samples[@]}"; do
        if [[ $name == vector_add ]]; then "$1/$name" "$2"; else "$1/$name"; fi >"$scratch/log" 2>&1 ||
            die "$1/$name failed: $(<"$scratch/log")"
    done
)

test_deb() (
    step "installing, running and removing the Debian package"
    local package=cuda-rs-tools sudo=()
    ((EUID == 0)) || sudo=(sudo)
    ! dpkg --status "$package" >/dev/null 2>&1 || die "$package is installed, and this check would remove it"
    [[ -d $scratch/deb ]] || build_deb "$scratch/deb"
    simulate
    # shellcheck disable=SC2064
    trap "${sudo[*]} dpkg --purge $package >&2" EXIT
    "${sudo[@]}" dpkg --install "$scratch/deb/$package"_*.deb >&2
    run_installed_samples /usr/bin /usr/share/cuda-rs/add.ptx
    /usr/bin/cuda-doctor >&2
    trap - EXIT
    "${sudo[@]}" dpkg --purge "$package" >&2
    [[ ! -e /usr/bin/cuda-doctor && ! -e /usr/share/cuda-rs ]] || die "removing $package left files behind"
)

# Packages the workspace, with these options, and unpacks each crate in packages/ beside patch.toml,
# the section by which cargo takes them for the registry's.
unpack_packages() {
    local crate name file packages=$scratch/packages
    rust_is_at_least 1.90 || die "packaging a workspace needs cargo 1.90 or later"
    rm -rf "$packages" "$scratch/package-target"
    mkdir "$packages"
    # A target folder of its own: cargo would take an earlier package of this version for this one.
    workspace package --quiet --workspace --locked --allow-dirty --target-dir "$scratch/package-target" "$@"
    echo '[patch.crates-io]' >"$packages/patch.toml"
    for crate in "$scratch"/package-target/package/*.crate; do
        tar -xf "$crate" -C "$packages"
        crate=$(basename "$crate" .crate)
        name=${crate%-*}
        for file in LICENSE-APACHE LICENSE-MIT NOTICE; do
            cmp "$root/$file" "$packages/$crate/$file" || die "the package $name lacks $file"
        done
        [[ $name != cuda-rs && $name != cuda-sim-ptx && $name != cuda-toolkit && $name != *-sys ]] ||
            echo "$name = { path = \"$packages/$crate\" }" >>"$packages/patch.toml"
    done
    rm -rf "$scratch/package-target"
}

# A new crate with the README's example as its program, and the rest of its manifest from the input.
run_readme_example() (
    local user target
    target=$(target_dir)/downstream
    user=$(mktemp -d -p "$scratch")/example
    simulate
    cargo new --quiet --vcs none "$user"
    cat >>"$user/Cargo.toml"
    awk '/^```$/ && inside { exit } inside; /^```rust/ { inside = 1 }' "$root/README.md" >"$user/src/main.rs"
    grep -q 'assert_eq!' "$user/src/main.rs" || die "the README's first example checks no result"
    # The versions that the workspace is tested with, so that a new release elsewhere cannot fail
    # this.
    cp "$root/Cargo.lock" "$user"
    cd "$user" || exit
    cargo build --quiet --target-dir "$target"
    CUDA_RS_CACHE_MB=0 "$target/debug/example"
)

test_example_from_packages() {
    step "the README's example, on the packaged crates"
    unpack_packages "$@"
    run_readme_example < <(echo 'cuda-rs = "0.3"' && cat "$scratch/packages/patch.toml")
}

# Cargo's own verification builds no tests, examples or doctests, and these are what include files.
test_packages_stand_alone() (
    step "the tests, examples and doctests of the packaged crates"
    local target
    target=$(target_dir)/downstream
    simulate
    cp -r "$scratch/packages" "$scratch/together"
    cd "$scratch/together" || exit
    { printf '[workspace]\nresolver = "3"\nmembers = ["*-[0-9]*"]\n' && sed 's|"/.*/|"|' patch.toml; } >Cargo.toml
    cp "$root/Cargo.lock" .
    cargo check --quiet --target-dir "$target" --workspace --all-features --all-targets
    CUDA_RS_CACHE_MB=0 RUST_TEST_THREADS=1 cargo test --quiet --target-dir "$target" -p cuda-rs --all-features --doc
)

# Installs the samples by `cargo install` with these arguments, and runs them.
install_samples() (
    local prefix
    prefix=$(mktemp -d -p "$scratch")
    simulate
    cd "$prefix" || exit
    cargo install --quiet --root "$prefix" --target-dir "$scratch/install-target" "$@" --bins --example kernels
    bin/kernels >/dev/null
    run_installed_samples "$prefix/bin" "$prefix/add.ptx"
)

test_install_from_packages() {
    step "cargo install, from the packaged crates"
    install_samples --path "$scratch"/packages/samples-* --config "$scratch/packages/patch.toml"
}

test_install_from_git() {
    step "the README's example and cargo install, from a git URL"
    local repository=$scratch/origin
    copy_sources "$repository"
    make_repository "$repository"
    run_readme_example <<<"cuda-rs = { git = \"file://$repository\" }"
    install_samples --locked --git "file://$repository" samples
}

prepare_packaging() {
    setup
    [[ -n $scratch ]] || scratch=$(mktemp -d)
}

test_packaging_quickly() {
    prepare_packaging
    test_dependency_policy
    check_oldest_rust
    if ! rust_is_at_least 1.90; then
        echo "note: the packages were not tested, as making them needs cargo 1.90" >&2
        return
    fi
    test_example_from_packages --no-verify
}

test_packaging() {
    prepare_packaging
    test_dependency_policy
    test_oldest_rust
    test_cross
    test_offline
    test_reproducible
    test_deb
    test_example_from_packages
    test_packages_stand_alone
    test_install_from_packages
    test_install_from_git
}
