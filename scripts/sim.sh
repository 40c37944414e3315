# shellcheck shell=bash
# Puts the simulator in the driver's place. Part of ./x.

has_gpu() {
    compgen -G '/dev/nvidia[0-9]*' >/dev/null || [[ -e /dev/nvgpu || -e /usr/lib/wsl/lib/libcuda.so.1 ]]
}

is_simulated() { [[ -e ${CUDA_SIM_DIR-}/libcuda.so.1 && :${LD_LIBRARY_PATH-}: == *:"$CUDA_SIM_DIR":* ]]; }

# Builds the simulator, and makes it the driver of all that this shell starts.
simulate() {
    is_simulated && return
    local release quiet=(--quiet)
    release=$(target_dir)/release
    [[ -e $release/libcuda_sim.so ]] || quiet=()
    workspace build "${quiet[@]}" --release -p cuda-sim
    export CUDA_SIM_DIR=$release/sim
    mkdir -p "$CUDA_SIM_DIR"
    ln -sf ../libcuda_sim.so "$CUDA_SIM_DIR/libcuda.so.1"
    ln -sf ../libcuda_sim.so "$CUDA_SIM_DIR/libcuda.so"
    export LD_LIBRARY_PATH=$CUDA_SIM_DIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

simulate_unless_gpu() {
    has_gpu && return
    simulate
    echo "note: there is no NVIDIA GPU here, so this runs on the simulator, cuda-sim" >&2
}
