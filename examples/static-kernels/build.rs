//! Compiles `kernels.cu` with nvcc into a static library, and links it with the CUDA runtime.

use cuda_toolkit::Toolkit;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=kernels.cu");
    let toolkit = Toolkit::find_for_build()?;
    let nvcc = toolkit.program("nvcc").ok_or("the CUDA toolkit has no nvcc")?;
    // NVIDIA's installer puts the runtime in `lib64`, and conda and the wheels in `lib`.
    for folder in ["../lib64", "../lib"] {
        println!("cargo::rustc-link-search=native={}", nvcc.with_file_name(folder).display());
    }
    // SAFETY: this program has one thread. The `cc` crate finds nvcc only by this variable or PATH.
    unsafe { std::env::set_var("NVCC", nvcc) };
    // `sm_75` gives machine code for that GPU, and PTX for later ones.
    cc::Build::new().cuda(true).flag("-arch=sm_75").file("kernels.cu").try_compile("kernels")?;
    Ok(())
}
