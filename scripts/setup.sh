# shellcheck shell=bash
# Installs what a build needs. Part of ./x.

has() { command -v "$1" >/dev/null; }

# Installs system packages, given by their Debian names and then by their Fedora names.
install_packages() {
    local sudo=() debian fedora
    read -ra debian <<<"$1"
    read -ra fedora <<<"$2"
    ((EUID == 0)) || sudo=(sudo)
    step "installing $1"
    if has apt-get && { ((EUID == 0)) || has sudo; }; then
        "${sudo[@]}" apt-get update -qq >&2 || true
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -q --no-install-recommends "${debian[@]}" >&2
    elif has dnf && { ((EUID == 0)) || has sudo; }; then
        "${sudo[@]}" dnf install -y "${fedora[@]}" >&2
    else
        die "please install these packages, or your system's like: $1"
    fi
}

# bindgen needs the library and, for stddef.h, the headers that come with it.
has_libclang() {
    [[ -n ${LIBCLANG_PATH-} ]] && return
    local dir
    for dir in /usr/lib/llvm*/lib /usr/lib64 /usr/lib /usr/local/lib; do
        compgen -G "$dir/libclang.so*" >/dev/null || compgen -G "$dir/libclang-[0-9]*.so*" >/dev/null || continue
        compgen -G "$dir/../lib/clang/*/include/stddef.h" >/dev/null && return
    done
    return 1
}

# The CUDA version that the installed driver supports, as in 12040, or nothing.
driver_version() {
    has_gpu || return 0
    python3 - 2>/dev/null <<<'import ctypes
version = ctypes.c_int()
if ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version)) == 0:
    print(version.value)' || true
}

data_dir() { echo "${XDG_DATA_HOME:-$HOME/.local/share}/cuda-rs"; }

# The newest toolkit that we fetch and whose PTX a driver of this version loads.
toolkit_for() {
    if (($1 >= 13000)); then
        echo 13.0
    elif (($1 >= 12090)); then
        echo 12.9
    elif (($1 >= 12000)); then
        echo 12.0
    elif (($1 >= 11080)); then
        echo 11.8
    else
        die "the installed driver is too old: CUDA 11.8 needs release 520 or later"
    fi
}

# NVIDIA's wheels of a toolkit. Some parts float to a newer release unless they are named.
wheels_of() {
    local parts=cudart,nvvm,nvcc,nvrtc,crt,cccl,nvjitlink
    case $1 in
        13.5) echo "cuda-toolkit[$parts]==13.5.0 nvidia-nvjitlink==13.5.79 nvidia-nvvm==13.5.37" ;;
        13.0) echo "cuda-toolkit[$parts]==13.0.3 nvidia-nvjitlink==13.0.88" ;;
        12.9) echo 'cuda-toolkit[cudart,nvcc,nvrtc,cccl,nvjitlink]==12.9.1' ;;
        12.0)
            echo nvidia-{cuda-runtime==12.0.146,cuda-nvcc==12.0.140,cuda-nvrtc==12.0.140} \
                nvidia-{cuda-cccl==12.0.140,nvjitlink==12.0.140} | sed 's/==/-cu12==/g'
            ;;
        11.8) echo nvidia-cuda-{runtime,nvcc,nvrtc}-cu11==11.8.89 nvidia-cuda-cccl-cu11==11.8.89.post1 ;;
        *) die "no wheels are pinned for CUDA '$1'" ;;
    esac
}

# Unpacks the wheels of a toolkit to a folder, which appears whole or not at all.
fetch_toolkit() {
    local wheels list partial
    list=$(wheels_of "$1")
    read -ra wheels <<<"$list"
    python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip python3-pip
    step "fetching NVIDIA's toolkit $1 (about 250 MB, under NVIDIA's licence) to $2"
    mkdir -p "$(dirname "$2")"
    partial=$(mktemp -d "$2.XXXXXX")
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --disable-pip-version-check \
        --target "$partial" "${wheels[@]}" >&2 || { rm -rf "$partial"; die "pip could not fetch $list"; }
    rm -rf "$2"
    mv "$partial" "$2"
}

setup() {
    has cargo || die "Rust 1.85 or later is needed: see https://rustup.rs"
    has cc || install_packages build-essential gcc
    has_libclang || install_packages libclang-dev clang-devel

    local status=0 report version
    report=$(workspace run --quiet -p cuda-toolkit 2>&1) || status=$?
    ((status <= 1)) || die "${report#error: }"
    if ((status == 1)); then
        has python3 || install_packages python3-pip python3-pip
        version=$(driver_version)
        version=$(toolkit_for "${version:-13000}")
        fetch_toolkit "$version" "$(data_dir)/toolkit"
    fi
}
