//! Tests the image readers on the output of the toolkit's `ptxas` and `fatbinary`.

use std::process::Command;

use super::*;

const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64
    .visible .entry k(.param .u8 a, .param .u64 b, .param .align 16 .b8 c[48], .param .u16 d) {
        .shared .b8 pad[40000]; .reg .u64 %p; .reg .u32 %v;
        ld.volatile.shared.u32 %v, [pad]; ld.param.u64 %p, [b]; st.u32 [%p], %v; ret;
    }";
const AMPERE: ComputeCapability = ComputeCapability::new(8, 0);

/// A cubin, or fatbins of it and of the PTX, both plain and compressed.
fn images(format: Format) -> Vec<Vec<u8>> {
    let toolkit = cuda_toolkit::Toolkit::find().unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ptx"), PTX).unwrap();
    let run = |line: &str, output: &str| {
        let (tool, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(toolkit.program(tool).expect(tool));
        let status = command.args(arguments.split(' ')).current_dir(folder.path()).status();
        assert!(status.expect(tool).success(), "{line}");
        std::fs::read(folder.path().join(output)).unwrap()
    };
    let cubin = run("ptxas -arch=sm_80 k.ptx -o k.cubin", "k.cubin");
    if format == Format::Cubin {
        return vec![cubin];
    }
    // Before 12.8 there is no choice: it is always LZ4.
    let has_modes = toolkit.version() >= crate::Version::new(12, 8);
    let lz4 = if has_modes { "--compress-all --compress-mode=speed" } else { "--compress-all" };
    let mut images = Vec::new();
    for image in ["kind=elf,sm=80,file=k.cubin", "kind=ptx,sm=75,file=k.ptx"] {
        for packing in ["--compress=false", lz4] {
            images.push(run(&format!("fatbinary --64 --create=f {packing} --image3={image}"), "f"));
        }
    }
    images
}

/// Runs each function as two tests: one on a cubin, and one on fatbins.
macro_rules! for_each_format {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn cubin() {
                super::$test(super::Format::Cubin);
            }

            #[test]
            #[cfg_attr(not(fatbinary), ignore = "the toolkit lacks fatbinary")]
            fn fatbin() {
                super::$test(super::Format::Fatbin);
            }
        }
    )*};
}

for_each_format!(
    every_form_of_a_kernel_has_the_same_parameters,
    an_image_cut_at_any_length_is_refused,
    each_image_says_what_it_is_for,
    a_damaged_image_is_refused_or_read_without_a_panic
);

fn every_form_of_a_kernel_has_the_same_parameters(format: Format) {
    let expected = Slot::pack([(1, 1), (8, 8), (48, 16), (2, 2)]);
    assert_eq!(expected[3], Slot { offset: 64, size: 2 });
    for bytes in images(format).iter().map(Vec::as_slice).chain([PTX.as_bytes()]) {
        let found = Image::new(bytes).unwrap().symbols(AMPERE).signatures;
        assert_eq!(found, [(b"k".to_vec(), expected.clone())].into());
    }
}

fn an_image_cut_at_any_length_is_refused(format: Format) {
    for bytes in images(format) {
        for length in 0..bytes.len() {
            assert!(Image::new(&bytes[..length]).is_err(), "{length} of {}", bytes.len());
        }
    }
}

fn each_image_says_what_it_is_for(format: Format) {
    let found = images(format).into_iter().flat_map(|bytes| architectures(&bytes).unwrap());
    let expected = match format {
        Format::Cubin => &["sm_80"][..],
        _ => &["sm_80", "sm_80", "compute_75", "compute_75"],
    };
    assert_eq!(Vec::from_iter(found.map(|a| a.to_string())), expected);
}

fn a_damaged_image_is_refused_or_read_without_a_panic(format: Format) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut verdicts = [0; 2];
    for whole in images(format).into_iter().chain([PTX.into()]) {
        for _ in 0..3000 {
            let mut bytes = whole.clone();
            for _ in 0..random.u8(1..4) {
                // The tables lie near the ends.
                let reach = if random.bool() { 160 } else { 1500 };
                let near = random.usize(..bytes.len().min(reach));
                let at = if random.bool() { near } else { bytes.len() - 1 - near };
                bytes[at] = [0, 1, 0x7f, 0xff, random.u8(..)][random.usize(..5)];
            }
            let image = Image::new(&bytes)
                .inspect(|image| _ = (image.architectures(), image.symbols(AMPERE)));
            verdicts[usize::from(image.is_ok())] += 1;
        }
    }
    let all = verdicts[0] + verdicts[1];
    assert!(verdicts.iter().all(|&count| count > all / 9), "{verdicts:?}");
}

#[test]
fn any_section_whose_name_is_out_of_bounds_is_refused() {
    let cubin = images(Format::Cubin).remove(0);
    let table = number::<8>(&cubin, 40).unwrap();
    let count = number::<2>(&cubin, 60).unwrap();
    for header in (0..count).map(|index| table + 64 * index) {
        let mut bytes = cubin.clone();
        bytes[header..][..4].copy_from_slice(&(cubin.len() as u32).to_le_bytes());
        assert!(Image::new(&bytes).is_err(), "{header}");
    }
}

#[test]
fn a_section_that_is_moved_or_grown_past_the_end_is_refused() {
    let cubin = images(Format::Cubin).remove(0);
    let mut random = fastrand::Rng::with_seed(7);
    let table = number::<8>(&cubin, 40).unwrap();
    let count = number::<2>(&cubin, 60).unwrap();
    let has_bytes = |header: &usize| {
        number::<4>(&cubin, header + 4) != Some(8) && number::<8>(&cubin, header + 32) > Some(0)
    };
    for header in (0..count).map(|index| table + 64 * index).filter(has_bytes) {
        for (field, other) in [(24, 32), (32, 24)] {
            let least = (cubin.len() - number::<8>(&cubin, header + other).unwrap() + 1) as u64;
            for value in [least, random.u64(least..), u64::MAX] {
                let mut bytes = cubin.clone();
                bytes[header + field..][..8].copy_from_slice(&value.to_le_bytes());
                assert!(Image::new(&bytes).is_err(), "{value} at {header} + {field}");
            }
        }
    }
}

#[test]
#[cfg_attr(not(fatbinary), ignore = "the toolkit lacks fatbinary")]
fn a_fatbins_entries_keep_their_suffixes_and_the_most_specific_is_read() {
    let toolkit = cuda_toolkit::Toolkit::find().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(toolkit.program("fatbinary").unwrap());
    command.args(["--64", "--create=f", "--compress=false"]).current_dir(folder.path());
    let all = [("80", (11, 8)), ("90", (11, 8)), ("90a", (12, 0)), ("100f", (12, 9))];
    let is_known = |(major, minor)| toolkit.version() >= crate::Version::new(major, minor);
    let targets =
        Vec::from_iter(all.iter().filter(|(_, since)| is_known(*since)).map(|(sm, _)| *sm));
    for sm in &targets {
        let ptx =
            format!(".version 7.8\n.target sm_{sm}\n.address_size 64\n.entry k{sm}() {{ ret; }}");
        std::fs::write(folder.path().join(format!("{sm}.ptx")), ptx).unwrap();
        command.arg(format!("--image3=kind=ptx,sm={sm},file={sm}.ptx"));
    }
    assert!(command.status().unwrap().success());
    let image = Image::new(&std::fs::read(folder.path().join("f")).unwrap()).unwrap();
    let found = Vec::from_iter(image.architectures().iter().map(Architecture::to_string));
    assert_eq!(found, Vec::from_iter(targets.iter().map(|sm| format!("compute_{sm}"))));
    for (device, best) in [(90, "90a"), (103, "100f"), (120, "90")] {
        let best = if targets.contains(&best) { best } else { "90" };
        let kernels = image.symbols(ComputeCapability::from_number(device)).signatures;
        assert!(kernels.contains_key(format!("k{best}").as_bytes()), "{device}: {kernels:?}");
    }
}

#[test]
fn ptx_and_its_cubin_have_the_same_declarations_and_variables() {
    let toolkit = cuda_toolkit::Toolkit::find().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let two = Some((2, 1, 1).into());
    let none = Declared::default();
    let clustered = Declared { needs_cluster: true, ..none };
    let mut kernels = vec![
        ("", none),
        (".reqntid 8, 4 .maxnreg 32", Declared { block: Some((8, 4, 1).into()), ..none }),
        (".maxntid 0x60 .minnctapersm 2", Declared { max_block: Some((96, 1, 1).into()), ..none }),
        (".explicitcluster .maxclusterrank 4", Declared { max_cluster: Some(4), ..clustered }),
        (".explicitcluster .reqnctapercluster 2, 1, 1", Declared { cluster: two, ..clustered }),
    ];
    let is_13 = toolkit.version().major >= 13;
    kernels.extend(is_13.then_some((
        ".blocksareclusters .reqntid 2 .reqnctapercluster 2",
        Declared { block: two, cluster: two, grid_counts_clusters: true, ..none },
    )));
    let mut ptx = format!(".version {}", if is_13 { "9.0" } else { "7.8" });
    ptx += "\n.target sm_90\n.address_size 64
        .visible .const .align 4 .b8 table[8] = {1, 2}; .global .b8 $str[2] = {65, 0};
        .visible .global .attribute(.managed) .u32 total; .visible .global .u32 first = 1;";
    for (index, (directives, _)) in kernels.iter().enumerate() {
        ptx += &format!(".visible .entry k{index}() {directives} {{ st.global.u32 [total], 1; }}");
    }
    std::fs::write(folder.path().join("k.ptx"), &ptx).unwrap();
    let mut ptxas = Command::new(toolkit.program("ptxas").unwrap());
    ptxas.args(["-arch=sm_90", "k.ptx", "-o", "k.cubin"]).current_dir(folder.path());
    assert!(ptxas.status().unwrap().success());

    for bytes in [ptx.into_bytes(), std::fs::read(folder.path().join("k.cubin")).unwrap()] {
        let mut found = Image::new(&bytes).unwrap().symbols(ComputeCapability::new(9, 0));
        for (index, (directives, expected)) in kernels.iter().enumerate() {
            assert_eq!(found.declared[format!("k{index}").as_bytes()], *expected, "{directives}");
        }
        found.variables.sort();
        assert_eq!(found.variables, [b"first", b"table", b"total"]);
    }
}

#[test]
fn only_defined_kernels_are_listed_as_kernels() {
    let ptx = ".version 7.0\n.target sm_75\n.address_size 64
        .extern .entry elsewhere();
        .visible .func helper() { trap; }
        .visible .entry bare() { call helper; }
        .visible .entry k(.param .u64 p) { call helper; }";
    let ptxas = cuda_toolkit::Toolkit::find().unwrap().program("ptxas").unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ptx"), ptx).unwrap();
    let mut command = Command::new(ptxas);
    command.args(["-arch=sm_80", "--compile-only", "k.ptx", "-o", "k.cubin"]);
    assert!(command.current_dir(folder.path()).status().unwrap().success());

    for bytes in [ptx.into(), std::fs::read(folder.path().join("k.cubin")).unwrap()] {
        let found = Image::new(&bytes).unwrap().symbols(AMPERE);
        let mut kernels = Vec::from_iter(found.declared.into_keys());
        kernels.sort();
        assert_eq!(kernels, [&b"bare"[..], b"k"]);
    }
}
