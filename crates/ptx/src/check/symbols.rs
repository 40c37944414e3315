//! The functions, variables and source files of a module.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::PREFIX;
use super::ir::Place;
use super::strings::Strings;
use crate::{Error, Function, Item, Module, Piece, Result, Space, Statement, Variable};

/// Text from the input is cut to this many bytes before it is repeated in errors.
pub const LONGEST_QUOTE: usize = 255;

pub struct Symbols<'m, 't> {
    module: &'m Module<'t>,
    /// The definitions, also by their aliases.
    pub functions: HashMap<&'t str, &'m Function<'t>>,
    /// The variables that a checked kernel may use.
    pub variables: HashMap<&'t str, &'m Variable<'t>>,
    /// The other variables, each with the reason.
    pub refused: HashMap<&'t str, &'static str>,
    /// The variables whose addresses are in another's initial value.
    pub referenced: HashSet<&'t str>,
    /// The name of each source file, without its folder.
    files: HashMap<u64, &'t str>,
    /// PTX does not say where a generic address of constant memory lies. So in a module that makes
    /// one, all constant memory becomes read-only global memory.
    pub constant_space: Space,
}

/// The names whose addresses are in a variable's initial value.
pub fn references<'t>(variable: &Variable<'t>) -> impl Iterator<Item = &'t str> + use<'t> {
    let pieces = variable.initialiser.into_iter().flat_map(|value| value.pieces());
    pieces.filter_map(|piece| match piece {
        Piece::Address(reference) => Some(reference.name),
        _ => None,
    })
}

/// Whether a kernel may not write a variable: constant memory, or a table that a compiler made.
pub fn is_read_only(variable: &Variable<'_>) -> bool {
    let prefixes = ["$str", "__unnamed_", "__cudart_", "__const_$"];
    let is_compilers = prefixes.iter().any(|prefix| variable.name.starts_with(prefix));
    variable.space == Space::Const || is_compilers
}

/// The start of a text, if it is too long to repeat.
pub fn quote(text: &str) -> &str {
    let end = (0..=LONGEST_QUOTE.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

impl<'m, 't> Symbols<'m, 't> {
    pub fn new(module: &'m Module<'t>) -> Result<Self> {
        let mut symbols = Self {
            module,
            functions: HashMap::new(),
            variables: HashMap::new(),
            refused: HashMap::new(),
            referenced: HashSet::new(),
            files: HashMap::new(),
            constant_space: Space::Const,
        };
        let mut defined = HashSet::new();
        for item in &module.items {
            let Some((name, line)) = symbols.add(item) else { continue };
            // The first two could stand for a name of ours, and the next for the driver's.
            if name.starts_with(PREFIX) || name.starts_with('%') || name == "vprintf" {
                return Err(Error { line, message: format!("the name `{name}` is reserved") });
            } else if !defined.insert(name) {
                return Err(Error { line, message: format!("`{name}` is defined twice") });
            }
        }
        Ok(symbols)
    }

    /// Returns the name that the item defines, and its line.
    fn add(&mut self, item: &'m Item<'t>) -> Option<(&'t str, usize)> {
        match item {
            Item::File(number, path) => {
                self.files.insert(*number, quote(path.rsplit(['/', '\\']).next()?));
                None
            }
            Item::Function(function) if function.body.is_empty() => None,
            Item::Function(function) => {
                self.functions.insert(function.name, function);
                if converts_constant_address(function) {
                    self.constant_space = Space::Global;
                }
                Some((function.name, function.line))
            }
            Item::Alias { new, old, line } => {
                if let Some(&function) = self.functions.get(old) {
                    self.functions.insert(new, function);
                }
                Some((new, *line))
            }
            Item::Variable(variable)
                if variable.linkage == Some("extern") && variable.space != Space::Shared =>
            {
                self.refused.insert(variable.name, "is not defined");
                None
            }
            Item::Variable(variable) => {
                self.add_variable(variable);
                Some((variable.name, variable.line))
            }
        }
    }

    fn add_variable(&mut self, variable: &'m Variable<'t>) {
        let is_known = |name| {
            let earlier = self.variables.get(name);
            name == variable.name || earlier.is_some_and(|earlier| earlier.space != Space::Shared)
        };
        let refusal = if variable.attributes.is_managed {
            "is managed, so the host may be using it"
        } else if variable.attributes.unified.is_some() {
            "is `.unified`, so an ordinary load of it is undefined"
        } else if !matches!(variable.space, Space::Global | Space::Const | Space::Shared) {
            "is in a state space that only a function may declare"
        } else if !references(variable).all(is_known) {
            "holds the address of a function or of a later variable"
        } else {
            self.variables.insert(variable.name, variable);
            for name in references(variable) {
                self.referenced.insert(name);
                if self.variables[name].space == Space::Const {
                    self.constant_space = Space::Global;
                }
            }
            return;
        };
        self.refused.insert(variable.name, refusal);
    }

    pub fn kernels(&self) -> impl Iterator<Item = &'m Function<'t>> {
        self.module.items.iter().filter_map(|item| match item {
            Item::Function(function) if function.is_kernel && !function.body.is_empty() => {
                Some(function)
            }
            _ => None,
        })
    }

    /// The variables that a checked kernel may use, in the order of their definitions.
    pub fn variables_in_order(&self) -> impl Iterator<Item = &'m Variable<'t>> {
        self.module.items.iter().filter_map(|item| {
            let Item::Variable(variable) = item else { return None };
            let kept = *self.variables.get(variable.name)?;
            std::ptr::eq(kept, variable).then_some(kept)
        })
    }

    /// The number in its target, as 90 for `sm_90a`.
    pub fn architecture(&self) -> u32 {
        let digits = self.module.target.trim_matches(|letter: char| !letter.is_ascii_digit());
        digits.parse().unwrap_or(0)
    }

    /// How many bytes of parameters a kernel can have.
    pub fn most_param_bytes(&self) -> u64 {
        if self.module.version >= (8, 1) && self.architecture() >= 70 { 32764 } else { 4096 }
    }

    /// The place that a `.loc` gives, unless it gives none.
    pub fn location(&self, [file, line, _]: [u64; 3]) -> Option<Place<'t>> {
        let name = *self.files.get(&file)?;
        (line > 0).then_some(Place { file: Some((file, name)), line })
    }

    /// A variable as the checked module has it.
    pub fn declared(&self, variable: &Variable<'t>) -> Variable<'t> {
        let mut new = variable.clone();
        match new.space {
            Space::Const => new.space = self.constant_space,
            // Kernels read such arrays as vectors. `ptxas` happens to align them for that.
            Space::Shared => new.align = new.align.max(1 << new.size.trailing_zeros().min(4)),
            _ => {}
        }
        if let (Some(value), [length @ 0, inner @ ..]) = (new.initialiser, &mut new.dimensions[..])
        {
            *length = outer_length(value.pieces());
            let lengths = inner.iter().chain([&*length]);
            new.size = lengths.fold(new.ty.bytes(), |size, &length| size.saturating_mul(length));
        }
        new
    }

    /// The start of the checked module, up to its first kernel.
    pub fn declarations(&self, strings: &Strings<'_>) -> String {
        // The pass's own code needs the `.sync` instructions.
        let version = self.module.version.max((6, 0));
        let mut text = Module { version, target: self.module.target, items: Vec::new() }.header();
        let mut files = Vec::from_iter(&self.files);
        files.sort();
        for (number, name) in files {
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".-+".contains(letter);
            let name = name.replace(|letter| !is_plain(letter), "_");
            let _ = writeln!(text, ".file {number} \"{name}\"");
        }
        text += ".extern .func (.param .b32 count) vprintf(.param .b64 f, .param .b64 a);\n";
        text += &strings.declaration();
        for variable in self.variables_in_order() {
            let mut declared = self.declared(variable);
            // Each kernel declares its own static shared memory.
            let is_static_shared = declared.space == Space::Shared && declared.size > 0;
            if is_static_shared || strings.offset_of(variable.name).is_some() {
                continue;
            }
            let value = declared.initialiser.take();
            let _ = write!(text, "{declared}");
            if let Some(value) = value {
                text += " = ";
                let pieces = value.pieces().map(|piece| strings.redirect(piece));
                let _ = crate::write::write_pieces(&mut text, pieces);
            }
            text += ";\n";
        }
        text
    }
}

/// How many items the outermost braces of an initial value have.
fn outer_length<'t>(pieces: impl Iterator<Item = Piece<'t>>) -> usize {
    let mut depth = 0;
    let mut length = 0;
    for piece in pieces {
        length += usize::from(depth == 1 && !matches!(piece, Piece::Close));
        match piece {
            Piece::Open => depth += 1,
            Piece::Close => depth -= 1,
            _ => {}
        }
    }
    length
}

fn converts_constant_address(function: &Function<'_>) -> bool {
    function.body.iter().any(|(_, statement)| match statement {
        Statement::Instruction(written) => written.opcode == "cvta" && written.has("const"),
        _ => false,
    })
}
