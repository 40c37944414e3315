//! Runs cases on the loaded driver.

use std::collections::HashMap;

use cuda_ptx::check::{Record, Table, confine};
use cuda_rs::{ArgList, Context, Device, Kernel, Module, Untyped};

use crate::Result;
use crate::case::{Case, Role};
use crate::data::Data;

pub struct Runner {
    gpu: Context,
    /// The PTX of each program, or why there is none.
    compiled: HashMap<String, std::result::Result<String, String>>,
    /// The last program that was loaded. Cases of one program come together.
    loaded: Option<(String, Module)>,
    /// `Some` if the kernels are checked, with the table of the last program.
    table: Option<Table>,
}

impl Runner {
    pub fn new() -> Result<Self> {
        let gpu = Device::get(0)?.create_context()?;
        Ok(Self { gpu, compiled: HashMap::new(), loaded: None, table: None })
    }

    /// A runner of checked kernels. The cases have no Rust types, so it gives the bounds by hand.
    pub fn checked() -> Result<Self> {
        Ok(Self { table: Some(Table::default()), ..Self::new()? })
    }

    /// Why a case's kernel has no checked form.
    pub fn refusal(&mut self, case: &Case) -> Result<Option<String>> {
        self.module(case)?;
        let kernel =
            self.table.iter().flat_map(|it| &it.kernels).find(|it| it.symbol == case.entry);
        Ok(kernel.and_then(|kernel| kernel.sites.clone().err()))
    }

    /// Runs a case and returns its outputs. Whatever is unspecified is normalised: the order of
    /// unordered outputs, and some bits of NaNs.
    pub fn run(&mut self, case: &Case) -> Result<Vec<Data>> {
        let kernel = self.module(case)?.kernel(&case.entry)?;
        let buffers = match self.launch(&kernel, case) {
            Ok(buffers) => buffers,
            Err(error) => {
                // A fault is sticky, so every later case in the same context would fail too.
                if let Ok(gpu) = self.gpu.device().create_context() {
                    (self.gpu, self.loaded) = (gpu, None);
                }
                return Err(error);
            }
        };
        let inputs: Vec<_> = case.inputs().collect();
        let mut outputs = Vec::new();
        for (index, ((role, before), bytes)) in case.args.iter().zip(buffers).enumerate() {
            let Some(bytes) = bytes else { continue };
            let mut after = Data::from_bytes(before.ty, &bytes);
            if after == *before {
                return Err(format!("the kernel wrote nothing to argument {index}").into());
            }
            if *role == Role::Unordered {
                after.elements.sort_unstable();
            }
            case.nans.normalize(&inputs, &mut after);
            outputs.push(after);
        }
        Ok(outputs)
    }

    fn module(&mut self, Case { program, .. }: &Case) -> Result<Module> {
        if let Some((_, module)) = self.loaded.as_ref().filter(|(name, _)| *name == program.name) {
            return Ok(module.clone());
        }
        let compile = || program.ptx().map_err(|error| error.to_string());
        let ptx = self.compiled.entry(program.name.clone()).or_insert_with(compile);
        let mut ptx = ptx.clone()?;
        if let Some(table) = &mut self.table {
            (ptx, *table) = confine(ptx.as_bytes(), |_| None)?;
        }
        let module = self.gpu.load_ptx(ptx)?;
        self.loaded = Some((program.name.clone(), module.clone()));
        Ok(module)
    }

    /// For each argument, what it holds afterwards if it is an output.
    fn launch(&self, kernel: &Kernel<Untyped>, case: &Case) -> Result<Vec<Option<Vec<u8>>>> {
        let stream = self.gpu.stream()?;
        let mut buffers = Vec::new();
        for (role, data) in &case.args {
            let upload = || stream.upload(&data.to_bytes()[..]);
            buffers.push((*role != Role::Value).then(upload).transpose()?);
        }
        let record = stream.zeros::<u8>(size_of::<Record>())?;
        let sizes = buffers.iter().map(|it| [it.as_ref().map_or(0, |it| it.len() as u64); 2]);
        let bounds = Vec::from_iter([[record.address(), 1]].into_iter().chain(sizes));
        let mut list = ArgList::new();
        for ((_, data), buffer) in case.args.iter().zip(&mut buffers) {
            match buffer {
                Some(buffer) => list.in_out(buffer),
                None => list.bytes(&data.to_bytes()),
            };
        }
        if self.table.is_some() {
            list.bytes(cuda_rs::bytemuck::cast_slice(&bounds));
        }
        // SAFETY: cases come only from this crate's tables, which size each buffer for all that its
        // kernel touches. The kernels have no races, and every buffer is passed as writable. Only
        // this stream uses the record.
        unsafe { stream.launch(kernel, case.config, &mut list) }?;
        drop(list);
        if stream.download(&record)?.iter().any(|&byte| byte != 0) {
            return Err("the checked kernel has recorded a violation".into());
        }
        let results = case.args.iter().zip(&buffers).map(|((role, _), buffer)| {
            let output = buffer.as_ref().filter(|_| *role != Role::Input);
            Ok(output.map(|buffer| stream.download(buffer)).transpose()?)
        });
        results.collect()
    }
}
