//! What the host needs to know of checked kernels, and its form as text.

use std::fmt;

/// The kernels of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// In the order of their definitions.
    pub kernels: Vec<KernelTable>,
}

/// One kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelTable {
    /// Its name in the PTX.
    pub symbol: String,
    /// Its C++ parameters, if they are known.
    pub params: Option<Vec<Param>>,
    /// Whether it has an atomic of 16 bits, which a GPU does on the whole of a 32-bit word.
    pub has_short_atomics: bool,
    /// The module's variables that it may use.
    pub variables: Vec<VariableUse>,
    /// Its checks, which a [`Record`](super::Record) counts from 0, or else why it was refused.
    pub sites: Result<Vec<Site>, String>,
}

/// A kernel's use of a variable in global or constant memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariableUse {
    /// Its name in the PTX.
    pub symbol: String,
    /// Whether the kernel may write it.
    pub writes: bool,
}

/// A C++ parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// Its name, or nothing.
    pub name: String,
    /// How it passes a value of its type.
    pub value: Value,
    /// The type's name, without `const` and without the outermost `*`.
    pub ty: String,
    /// The type's size, which is 0 for `void`.
    pub size: usize,
    /// The type's alignment.
    pub align: usize,
}

/// How a parameter passes a `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// `T`
    Plain,
    /// `const T *`
    ConstPointer,
    /// `T *`
    Pointer,
}

/// A place in a kernel that can record a failure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// Such as `saxpy.cu:4`.
    pub place: String,
    /// The number in `place`.
    pub line: u32,
    /// What happens there.
    pub action: Action,
}

/// What a [`Site`] does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the fields' names say it")]
pub enum Action {
    /// The record has the offset and the target's size, or with no target the address.
    Access { writes: bool, bytes: u64, align: u64, target: Option<Target> },
    /// Such as a failed `assert`. The text continues a sentence that starts with the kernel's name.
    Other(String),
}

/// The memory that an access is held against.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The buffer of the parameter with this index.
    Argument(usize),
    /// Other memory, described as in "shared array `tile`".
    Variable(String),
    /// The same, for memory that is read-only.
    Constant(String),
}

/// One line for each kernel, parameter, variable and site, with tabs between the fields.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clean = |text: &str| text.replace(char::is_control, "?");
        for KernelTable { symbol, params, has_short_atomics, variables, sites } in &self.kernels {
            writeln!(f, "kernel\t{symbol}\t{}\t{has_short_atomics}", params.is_some())?;
            for Param { name, value, ty, size, align } in params.iter().flatten() {
                let value = *value as u8;
                writeln!(f, "param\t{}\t{value}\t{}\t{size}\t{align}", clean(name), clean(ty))?;
            }
            for VariableUse { symbol, writes } in variables {
                writeln!(f, "variable\t{symbol}\t{writes}")?;
            }
            if let Err(why) = sites {
                writeln!(f, "refused\t{}", clean(why))?;
            }
            for Site { place, line, action } in sites.iter().flatten() {
                write!(f, "site\t{}\t{line}\t", clean(place))?;
                match action {
                    Action::Other(text) => writeln!(f, "{}", clean(text))?,
                    Action::Access { writes, bytes, align, target } => {
                        let target = match target {
                            Some(Target::Argument(index)) => index.to_string(),
                            Some(Target::Variable(name)) => format!("w{}", clean(name)),
                            Some(Target::Constant(name)) => format!("r{}", clean(name)),
                            None => String::new(),
                        };
                        writeln!(f, "{writes}\t{bytes}\t{align}\t{target}")?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Table {
    /// The inverse of `to_string`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut kernels = Vec::new();
        for line in text.lines() {
            let fields = Vec::from_iter(line.split('\t'));
            if let ["kernel", symbol, has_params, has_short_atomics] = fields[..] {
                let params = has_params.parse::<bool>().ok()?.then(Vec::new);
                let has_short_atomics = has_short_atomics.parse().ok()?;
                kernels.push(KernelTable {
                    symbol: symbol.into(),
                    params,
                    has_short_atomics,
                    variables: Vec::new(),
                    sites: Ok(Vec::new()),
                });
                continue;
            }
            let KernelTable { params, variables, sites, .. } = kernels.last_mut()?;
            match fields[..] {
                ["param", name, value, ty, size, align] => params.as_mut()?.push(Param {
                    name: name.into(),
                    value: Value::numbered(value.parse().ok()?)?,
                    ty: ty.into(),
                    size: size.parse().ok()?,
                    align: align.parse().ok()?,
                }),
                ["refused", why] => *sites = Err(why.into()),
                ["variable", symbol, writes] => {
                    let writes = writes.parse().ok()?;
                    variables.push(VariableUse { symbol: symbol.into(), writes });
                }
                ["site", place, line, ref rest @ ..] => {
                    let action = Action::parse(rest)?;
                    let site = Site { place: place.into(), line: line.parse().ok()?, action };
                    sites.as_mut().ok()?.push(site);
                }
                _ => return None,
            }
        }
        Some(Self { kernels })
    }
}

impl Value {
    /// The inverse of `as usize`.
    pub fn numbered(number: usize) -> Option<Self> {
        [Self::Plain, Self::ConstPointer, Self::Pointer].get(number).copied()
    }
}

impl Action {
    fn parse(fields: &[&str]) -> Option<Self> {
        Some(match *fields {
            [text] => Self::Other(text.into()),
            [writes, bytes, align, target] => Self::Access {
                writes: writes.parse().ok()?,
                bytes: bytes.parse().ok()?,
                align: align.parse().ok()?,
                target: match target.split_at_checked(1) {
                    None => None,
                    Some(("w", name)) => Some(Target::Variable(name.into())),
                    Some(("r", name)) => Some(Target::Constant(name.into())),
                    Some(_) => Some(Target::Argument(target.parse().ok()?)),
                },
            },
            _ => return None,
        })
    }
}
