//! Loading a tensor from a safetensors file that is in the page cache.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::api::{Api, OURS, contenders};
use crate::python::Python;
use crate::timing::{Contender, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

pub const SAFETENSORS: &str = "safetensors";

/// The length of the file's header, which the tensor follows.
const OFFSET: usize = 256;

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let contents = &data::random(bench.size(2 << 30, 8 << 20), data::seed());
    let (bytes, mut file) = (contents.len(), tempfile::NamedTempFile::new()?);
    let header =
        format!(r#"{{"weights":{{"dtype":"U8","shape":[{bytes}],"data_offsets":[0,{bytes}]}}}}"#);
    file.write_all(&(OFFSET as u64 - 8).to_le_bytes())?;
    write!(file, "{header:width$}", width = OFFSET - 8)?;
    file.write_all(contents)?;
    // Otherwise the kernel would be writing the pages back while they are read.
    file.as_file().sync_all()?;
    let (path, back) = (file.path(), &RefCell::new(vec![0; bytes]));

    let (program, name) = (include_str!("../../python/load_file.py"), path.to_string_lossy());
    let python = Python::start(program, &["torch", SAFETENSORS], &[&name])?.map(RefCell::new);
    let mut contenders = vec![
        Contender::new(OURS, || read(bench, path, contents, back)),
        contenders!(one & bench.libraries.c, api, from_mapping(api, path, contents, back)),
        #[cfg(feature = "peers")]
        contenders!(one & bench.libraries.cudarc[0], api, from_mapping(api, path, contents, back)),
    ];
    contenders.extend(python.as_ref().map(|python| {
        Contender::new(SAFETENSORS, move || {
            Ok(move || Ok([python.borrow_mut().ask("")?.parse()?]))
        })
    }));
    Ok(compare_times(bench.plan(1, 3), &contenders)?.into())
}

fn read(
    bench: &Bench,
    path: &Path,
    contents: &[u8],
    back: &RefCell<Vec<u8>>,
) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    Ok(move || {
        let mut buffer = stream.zeros::<u8>(contents.len())?;
        stream.synchronize()?;
        let elapsed = time(1, |_| Ok(stream.read_file(path, OFFSET as u64, &mut buffer)?))?;
        stream.copy(&buffer, &mut *back.borrow_mut())?;
        data::compare(&back.borrow(), contents).map(|()| [elapsed])
    })
}

fn from_mapping(
    api: &impl Api,
    path: &Path,
    contents: &[u8],
    back: &RefCell<Vec<u8>>,
) -> Result<impl Trial<1>> {
    let stream = api.stream()?;
    Ok(move || {
        let (mut buffer, mut mapping) = (api.zeros(&stream, contents.len())?, None);
        api.synchronize(&stream)?;
        let elapsed = time(1, |_| {
            // SAFETY: nothing changes the file.
            let mapping = mapping.insert(unsafe { memmap2::Mmap::map(&File::open(path)?) }?);
            api.upload(&stream, &mapping[OFFSET..], &mut buffer, 1)
        })?;
        api.download(&stream, &buffer, &mut back.borrow_mut(), 1)?;
        data::compare(&back.borrow(), contents).map(|()| [elapsed])
    })
}
