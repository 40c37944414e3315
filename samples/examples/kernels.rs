//! Writes `add.ptx` and `mul.ptx`, the inputs of `vector_add`, to the working directory.

fn main() -> std::io::Result<()> {
    for (file, ptx) in [("add.ptx", samples::add_ptx()), ("mul.ptx", samples::mul_ptx())] {
        std::fs::write(file, ptx)?;
        println!("wrote {file}");
    }
    Ok(())
}
