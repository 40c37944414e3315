//! What a kernel's mangled symbol tells of it.

use cuda_ptx::check::{Param, Value};

use super::parse::parse;
use super::spell::{Item, Speller};
use super::tree::Id;
use crate::rust_types::layout_of;

/// The size of a pointer in device code.
const POINTER_BYTES: usize = 8;

/// A kernel with a C++ name.
#[derive(Debug)]
pub struct Function {
    /// Such as `math::scale<float, 4>`.
    pub name: String,
    /// `None` if that part of the symbol could not be read.
    pub params: Option<Vec<Parameter>>,
}

/// A parameter, as far as a symbol tells it.
#[derive(Debug)]
pub struct Parameter {
    /// Its whole type, such as `const float *`.
    pub spelled: String,
    /// How it passes a `ty`.
    pub value: Value,
    /// The type without its outermost `*`, and without the qualifiers of what is left.
    pub ty: String,
    /// Whether `ty` may stand for any other type, as `Traits<float>::type` does.
    pub may_be_alias: bool,
}

impl Function {
    /// `None` if the symbol is not mangled, or its name cannot be read.
    pub fn of(symbol: &str) -> Option<Self> {
        let tree = parse(symbol)?;
        let mut speller = Speller::new(&tree, symbol);
        let name = speller.spell(Item::new(tree.name))?;
        let params = tree.params.as_ref().and_then(|types| parameters(&mut speller, types));
        Some(Self { name, params })
    }

    /// Its name with its parameters, such as `scale(float *, int)`.
    pub fn signature(&self) -> Option<String> {
        Some(format!("{}({})", self.name, self.param_list()?))
    }

    /// The types of its parameters, with commas between them.
    pub fn param_list(&self) -> Option<String> {
        let types = self.params.as_ref()?.iter().map(|param| &*param.spelled);
        Some(Vec::from_iter(types).join(", "))
    }

    /// Its parameters, if they agree with the sizes that the device code gives them.
    pub fn params_of_sizes(&self, sizes: &[usize]) -> Option<&[Parameter]> {
        let params = self.params.as_deref()?;
        let agrees = |(param, &size): (&Parameter, _)| match param.value {
            Value::Plain => layout_of(&param.ty).is_none_or(|(known, _)| known == size),
            Value::ConstPointer | Value::Pointer => size == POINTER_BYTES,
        };
        (params.len() == sizes.len() && params.iter().zip(sizes).all(agrees)).then_some(params)
    }
}

fn parameters(speller: &mut Speller<'_>, types: &[Id]) -> Option<Vec<Parameter>> {
    let mut params = Vec::new();
    for item in speller.flatten(types, None)? {
        let whole = speller.resolve(item)?.unqualified();
        let mut ty = whole;
        let mut value = Value::Plain;
        if let Some(pointee) = speller.pointee(whole) {
            ty = speller.resolve(pointee)?;
            value = if ty.qualifiers.is_const { Value::ConstPointer } else { Value::Pointer };
        }
        params.push(Parameter {
            spelled: speller.spell(whole)?,
            value,
            ty: speller.spell(ty.unqualified())?,
            may_be_alias: speller.may_be_alias(ty)?,
        });
    }
    Some(params)
}

impl Parameter {
    /// Whether a compiler could tell no more of it than the symbol and the device code do.
    pub(crate) fn is_complete(&self) -> bool {
        !self.may_be_alias && (self.value == Value::Plain || layout_of(&self.ty).is_some())
    }

    /// Adds the size and the alignment that the device code gives it. A struct behind a pointer
    /// gets a size of 0, as its size is unknown. It is `None` for an alias that may be a pointer.
    pub(crate) fn with_layout(&self, in_code: (usize, usize)) -> Option<Param> {
        let (size, align) = match self.value {
            Value::Plain if self.may_be_alias && in_code.0 == POINTER_BYTES => return None,
            Value::Plain => in_code,
            Value::ConstPointer | Value::Pointer => layout_of(&self.ty).unwrap_or((0, 1)),
        };
        Some(Param { name: String::new(), value: self.value, ty: self.ty.clone(), size, align })
    }
}
