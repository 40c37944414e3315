//! Derives `check::REVISION` from the files under `src`, so that no change to one can be left out.

fn main() -> std::io::Result<()> {
    cuda_toolkit::revision::export("CUDA_PTX_REVISION")
}
