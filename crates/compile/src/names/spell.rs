//! Writes the names and types of a symbol as C++, with the kernel's template arguments filled in.

use super::MOST_DEPTH;
use super::tree::{Id, Node, Qualifiers, Tree, template_arguments};

/// The steps and bytes that each byte of a symbol may cost. Each reference to an earlier part can
/// double a name's length.
const COST_PER_BYTE: usize = 128;

/// A node, and which element of a pack its template parameters stand for.
#[derive(Clone, Copy)]
pub struct Item {
    id: Id,
    element: Option<usize>,
    pub qualifiers: Qualifiers,
}

impl Item {
    pub fn new(id: Id) -> Self {
        Self { id, element: None, qualifiers: Qualifiers::default() }
    }

    fn child(self, id: Id) -> Self {
        Self { element: self.element, ..Self::new(id) }
    }

    pub fn unqualified(self) -> Self {
        self.child(self.id)
    }
}

/// Its methods give `None` once the symbol has cost too much.
pub struct Speller<'t> {
    nodes: &'t [Node<'t>],
    arguments: &'t [Id],
    text: String,
    budget: usize,
    depth: usize,
}

impl<'t> Speller<'t> {
    pub fn new(tree: &'t Tree<'t>, symbol: &str) -> Self {
        Self {
            nodes: &tree.nodes,
            arguments: template_arguments(&tree.nodes, tree.name).unwrap_or_default(),
            text: String::new(),
            budget: symbol.len().saturating_mul(COST_PER_BYTE),
            depth: 0,
        }
    }

    pub fn spell(&mut self, item: Item) -> Option<String> {
        self.write_whole(item)?;
        Some(std::mem::take(&mut self.text))
    }

    /// The items of a list, with each pack's elements in its place.
    pub fn flatten(&mut self, list: &[Id], element: Option<usize>) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        for &id in list {
            self.charge(1)?;
            match &self.nodes[id] {
                Node::Pack(pack) => items.extend(self.nested(|this| this.flatten(pack, element))?),
                &Node::Expansion(pattern) => {
                    let length = self.pack_length(pattern)?;
                    self.charge(length)?;
                    let pattern = Item::new(pattern);
                    items.extend((0..length).map(|index| Item { element: Some(index), ..pattern }));
                }
                _ => items.push(Item { element, ..Item::new(id) }),
            }
        }
        Some(items)
    }

    /// Follows template parameters and gathers qualifiers, until another kind of node is reached.
    pub fn resolve(&mut self, mut item: Item) -> Option<Item> {
        loop {
            self.charge(1)?;
            item.id = match &self.nodes[item.id] {
                &Node::Qualified(inner, qualifiers) => {
                    item.qualifiers.is_const |= qualifiers.is_const;
                    item.qualifiers.is_volatile |= qualifiers.is_volatile;
                    inner
                }
                &Node::TemplateParam(index) => *self.arguments.get(index)?,
                Node::Pack(pack) => *pack.get(item.element?)?,
                _ => return Some(item),
            };
        }
    }

    /// What a resolved type points or refers to.
    pub fn pointee(&self, ty: Item) -> Option<Item> {
        match self.nodes[ty.id] {
            Node::Pointer(pointee, _) => Some(ty.child(pointee)),
            _ => None,
        }
    }

    /// Whether a resolved type may stand for any other, as `Traits<T>::type` does.
    pub fn may_be_alias(&mut self, ty: Item) -> Option<bool> {
        let mut id = ty.id;
        if let Node::Instance { template, .. } = self.nodes[id] {
            id = template;
        }
        let Node::Scoped { mut scope, .. } = self.nodes[id] else {
            return Some(matches!(self.nodes[id], Node::Expression));
        };
        loop {
            self.charge(1)?;
            match self.nodes[scope] {
                Node::Scoped { scope: outer, .. } => scope = outer,
                Node::Word(_) => return Some(false),
                // A template's argument is a real type, and so is all in a plain function's symbol.
                _ => return Some(!self.arguments.is_empty() && !self.is_argument(ty.id)),
            }
        }
    }

    fn is_argument(&self, id: Id) -> bool {
        // The arguments are read first, and a node comes after its children.
        self.arguments.last().is_some_and(|&last| id <= last)
    }

    /// The length of the first pack that a pattern mentions.
    fn pack_length(&mut self, pattern: Id) -> Option<usize> {
        let mut open = vec![pattern];
        loop {
            let before = open.len();
            match &self.nodes[open.pop()?] {
                &Node::TemplateParam(index) => {
                    if let Node::Pack(pack) = &self.nodes[*self.arguments.get(index)?] {
                        return Some(pack.len());
                    }
                }
                &Node::Scoped { scope: inner, .. }
                | &Node::Qualified(inner, _)
                | &Node::Pointer(inner, _) => open.push(inner),
                &Node::Array { element, length } => open.extend([element, length]),
                Node::Instance { template: first, arguments: others }
                | Node::Function { result: first, params: others } => {
                    open.push(*first);
                    open.extend(others);
                }
                Node::Pack(pack) => open.extend(pack),
                Node::Word(_) | Node::Literal { .. } | Node::Expansion(_) | Node::Expression => {}
            }
            self.charge(open.len() + 2 - before)?;
        }
    }

    fn charge(&mut self, cost: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(cost)?;
        Some(())
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MOST_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn write(&mut self, text: &str) -> Option<()> {
        self.charge(text.len())?;
        self.text += text;
        Some(())
    }

    /// Writes a part of a declarator, with a space before it if it follows a name.
    fn write_sign(&mut self, sign: &str) -> Option<()> {
        if !self.text.ends_with(['*', '&', '(']) {
            self.write(" ")?;
        }
        self.write(sign)
    }

    fn write_whole(&mut self, item: Item) -> Option<()> {
        self.nested(|this| this.write_start(item))?;
        self.write_end(item)
    }

    fn write_list(&mut self, list: &[Id], parent: Item) -> Option<()> {
        for (index, item) in self.flatten(list, parent.element)?.into_iter().enumerate() {
            if index > 0 {
                self.write(", ")?;
            }
            self.write_whole(item)?;
        }
        Some(())
    }

    /// Writes what a declaration has before the variable's name, as `float (*` of `float (*x)[4]`.
    fn write_start(&mut self, item: Item) -> Option<()> {
        let item = self.resolve(item)?;
        let qualifiers = match item.qualifiers {
            Qualifiers { is_const: true, is_volatile: true } => "const volatile",
            Qualifiers { is_const: true, .. } => "const",
            Qualifiers { is_volatile: true, .. } => "volatile",
            Qualifiers { .. } => "",
        };
        if let Node::Pointer(pointee, sign) = self.nodes[item.id] {
            let pointee = item.child(pointee);
            self.nested(|this| this.write_start(pointee))?;
            if self.needs_parentheses(pointee)? {
                self.write_sign("(")?;
            }
            self.write_sign(sign)?;
            return self.write(qualifiers);
        }
        if !qualifiers.is_empty() {
            self.write(qualifiers)?;
            self.write(" ")?;
        }
        match &self.nodes[item.id] {
            Node::Word(word) => self.write(word),
            &Node::Scoped { scope, name } => self.write_scoped(item.child(scope), item.child(name)),
            Node::Instance { template, arguments } => {
                self.write_whole(item.child(*template))?;
                self.write("<")?;
                self.write_list(arguments, item)?;
                self.write(">")
            }
            &Node::Literal { ty, digits } => self.write_literal(item.child(ty), digits),
            &Node::Array { element: inner, .. } | &Node::Function { result: inner, .. } => {
                self.nested(|this| this.write_start(item.child(inner)))
            }
            _ => self.write("{expression}"),
        }
    }

    /// Writes what a declaration has after the variable's name, as `)[4]` of `float (*x)[4]`.
    fn write_end(&mut self, item: Item) -> Option<()> {
        let item = self.resolve(item)?;
        let inner = match &self.nodes[item.id] {
            &Node::Pointer(pointee, _) => {
                if self.needs_parentheses(item.child(pointee))? {
                    self.write(")")?;
                }
                pointee
            }
            &Node::Array { element, length } => {
                self.write("[")?;
                self.nested(|this| this.write_whole(item.child(length)))?;
                self.write("]")?;
                element
            }
            Node::Function { result, params } => {
                self.write("(")?;
                self.nested(|this| this.write_list(params, item))?;
                self.write(")")?;
                *result
            }
            _ => return Some(()),
        };
        self.nested(|this| this.write_end(item.child(inner)))
    }

    fn needs_parentheses(&mut self, pointee: Item) -> Option<bool> {
        let pointee = self.resolve(pointee)?;
        Some(matches!(self.nodes[pointee.id], Node::Array { .. } | Node::Function { .. }))
    }

    /// An unnamed namespace is left out, as a look-up in C++ passes through it.
    fn write_scoped(&mut self, scope: Item, name: Item) -> Option<()> {
        let is_unnamed = |item: Item| match self.nodes[item.id] {
            Node::Word(word) => word.starts_with("_GLOBAL__N") || word.starts_with("_INTERNAL_"),
            _ => false,
        };
        if is_unnamed(name) {
            return if is_unnamed(scope) { Some(()) } else { self.write_whole(scope) };
        }
        if !is_unnamed(scope) {
            let start = self.text.len();
            self.write_whole(scope)?;
            if self.text.len() > start {
                self.write("::")?;
            }
        }
        self.write_whole(name)
    }

    fn write_literal(&mut self, ty: Item, digits: &str) -> Option<()> {
        let ty = self.resolve(ty)?;
        match self.nodes[ty.id] {
            Node::Word("bool") => return self.write(if digits == "0" { "false" } else { "true" }),
            Node::Word("decltype(nullptr)") => return self.write("nullptr"),
            Node::Word(word) if is_integer(word) => {}
            _ => {
                self.write("(")?;
                self.write_whole(ty)?;
                self.write(")")?;
            }
        }
        self.write(&digits.replacen('n', "-", 1))
    }
}

fn is_integer(ty: &str) -> bool {
    matches!(ty.rsplit(' ').next(), Some("char" | "short" | "int" | "unsigned" | "long"))
}
