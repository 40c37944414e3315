//! Holds a kernel's Rust type against its C++ parameters. Soundness does not rest on this.

use std::alloc::Layout;

use cuda_compile::internal::NUMBERS;
use cuda_ptx::check::{Param, Value};

use crate::error::{Error, Result};

/// A parameter's Rust type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    /// Such as `In`, or nothing for a plain value.
    wrapper: &'static str,
    /// The full name of the element, or of the plain value.
    ty: &'static str,
    size: usize,
}

impl Role {
    pub(crate) fn of<T>(wrapper: &'static str) -> Option<Self> {
        let is_allowed = matches!(wrapper, "" | "In" | "InOut" | "Out");
        is_allowed.then(|| Self { wrapper, ty: std::any::type_name::<T>(), size: size_of::<T>() })
    }

    pub(super) fn value(&self) -> Value {
        match self.wrapper {
            "" => Value::Plain,
            "In" => Value::ConstPointer,
            _ => Value::Pointer,
        }
    }

    pub(super) fn element_size(&self) -> usize {
        if self.value() == Value::Plain { 0 } else { self.size }
    }

    /// Without the paths of modules, as `[f16; 2]`.
    fn name(&self) -> String {
        let parts = self.ty.split_inclusive(['<', '[', '(', ' ']);
        parts.filter_map(|part| part.rsplit("::").next()).collect()
    }

    fn fits(&self, param: &Param) -> bool {
        let name = &*self.name();
        let is_number = NUMBERS.iter().any(|(_, rust)| rust.contains(&name));
        let cpp_number = NUMBERS.iter().find(|(cpp, _)| *cpp == param.ty);
        let is_other_number =
            is_number && cpp_number.is_some_and(|(_, rust)| !rust.contains(&name));
        self.value() == param.value
            && (param.size == 0 || param.size == self.size)
            && !is_other_number
    }
}

pub(super) fn check(kernel: &str, params: &[Param], roles: &[Role]) -> Result<()> {
    let wrong = params.iter().zip(roles).position(|(param, role)| !role.fits(param));
    let which = match wrong {
        _ if params.len() != roles.len() => "number".into(),
        Some(index) => format!("parameter {index} (the first is 0)"),
        None => return Ok(()),
    };
    let cpp = Vec::from_iter(params.iter().map(|Param { name, value, ty, .. }| match value {
        Value::Plain => format!("{ty} {name}").trim_end().into(),
        Value::ConstPointer => format!("const {ty} *{name}"),
        Value::Pointer => format!("{ty} *{name}"),
    }));
    let rust = Vec::from_iter(roles.iter().map(|role| match role.wrapper {
        "" => role.name(),
        wrapper => format!("{wrapper}<{}>", role.name()),
    }));
    let [cpp, rust] = [cpp, rust].map(|list| list.join(", "));
    let reason = format!("C++ has ({cpp}) and Rust has ({rust}), which differ in {which}");
    Err(Error::SignatureMismatch { kernel: kernel.into(), reason })
}

/// The layouts as the driver places the values. No Rust number is aligned to more than 16 bytes, so
/// a C++ struct with a higher alignment keeps it, whatever Rust type of its size stands for it.
pub(super) fn as_placed(layouts: &[Layout], params: &[Param]) -> Vec<Layout> {
    let mut placed = layouts.to_vec();
    for (layout, param) in placed.iter_mut().zip(params) {
        if param.value == Value::Plain && param.align > 16 {
            *layout = layout.align_to(param.align).unwrap_or(*layout);
        }
    }
    placed
}
