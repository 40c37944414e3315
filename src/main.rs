//! Checks that the bindings match the installed CUDA headers.

mod abi;

use std::process::ExitCode;

use cuda_sys::CUDA_VERSION;

fn main() -> ExitCode {
    let facts = abi::facts();
    let wrong: Vec<_> = facts.iter().filter(|fact| !fact.holds()).collect();
    wrong.iter().for_each(|fact| eprintln!("{fact}"));
    println!(
        "CUDA {}.{} headers: the bindings and the C compiler agree on {} of {} facts",
        CUDA_VERSION / 1000,
        CUDA_VERSION % 1000 / 10,
        facts.len() - wrong.len(),
        facts.len(),
    );
    if wrong.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
