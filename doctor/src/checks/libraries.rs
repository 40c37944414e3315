//! Looks for the libraries behind `cuda-blas` and `cuda-nccl`.

use std::path::Path;

use crate::report::Library;

pub fn find() -> Vec<Library> {
    let blas = cuda_blas::library().map(|it| (it.version, it.path));
    let nccl = cuda_nccl::library().map(|it| (it.version, it.path));
    vec![describe("cublasLt", blas), describe("nccl", nccl)]
}

fn describe(name: &'static str, found: Result<([u32; 3], &Path), impl ToString>) -> Library {
    let found = found
        .map(|([major, minor, patch], path)| (format!("{major}.{minor}.{patch}"), path.into()));
    Library { name, found: found.map_err(|error| error.to_string()) }
}
