//! Holds the readers against what the toolkit's own assembler and packer write.

use std::process::Command;

use super::*;

const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64
    .visible .entry k(.param .u8 a, .param .u64 b, .param .align 16 .b8 c[48], .param .u16 d) {
        .shared .b8 pad[40000]; .reg .u64 %p; .reg .u32 %v;
        ld.volatile.shared.u32 %v, [pad]; ld.param.u64 %p, [b]; st.u32 [%p], %v; ret;
    }";
const AMPERE: ComputeCapability = ComputeCapability::new(8, 0);

/// A cubin, then fatbins of it and of the PTX, both plain and compressed.
fn images() -> Vec<Vec<u8>> {
    let (toolkit, folder) = (cuda_toolkit::Toolkit::find().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("k.ptx"), PTX).unwrap();
    let run = |line: &str, output: &str| {
        let (tool, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(toolkit.root().join("bin").join(tool));
        let status = command.args(arguments.split(' ')).current_dir(folder.path()).status();
        assert!(status.expect(tool).success(), "{line}");
        std::fs::read(folder.path().join(output)).unwrap()
    };
    let mut images = vec![run("ptxas -arch=sm_80 k.ptx -o k.cubin", "k.cubin")];
    for image in ["kind=elf,sm=80,file=k.cubin", "kind=ptx,sm=75,file=k.ptx"] {
        for packing in ["--compress=false", "--compress-all --compress-mode=speed"] {
            images.push(run(&format!("fatbinary --64 --create=f {packing} --image3={image}"), "f"));
        }
    }
    images
}

#[test]
fn every_form_of_a_kernel_has_the_same_parameters() {
    let expected = Slot::pack([(1, 1), (8, 8), (48, 16), (2, 2)]);
    assert_eq!(expected[3], Slot { offset: 64, size: 2 });
    for bytes in images().iter().map(Vec::as_slice).chain([PTX.as_bytes()]) {
        let found = Image::new(bytes).unwrap().signatures(AMPERE);
        assert_eq!(found, [(b"k".to_vec(), expected.clone())].into());
    }
}

#[test]
fn an_image_cut_at_any_length_is_refused() {
    for bytes in images() {
        for length in 0..bytes.len() {
            assert!(Image::new(&bytes[..length]).is_err(), "{length} of {}", bytes.len());
        }
    }
}
