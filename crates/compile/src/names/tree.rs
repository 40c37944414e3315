//! What a mangled symbol is read into.

/// A node's position in [`Tree::nodes`]. A symbol refers back to its earlier parts, so several
/// nodes may share a child.
pub type Id = usize;

/// A name, a type or a template's argument.
pub enum Node<'s> {
    /// An identifier or a built-in type. What C++ has no name for is in braces, as `{lambda}`.
    Word(&'s str),
    /// `scope::name`
    Scoped { scope: Id, name: Id },
    /// `template<arguments>`
    Instance { template: Id, arguments: Vec<Id> },
    /// A number as mangled, with `n` for a minus.
    Literal { ty: Id, digits: &'s str },
    /// A `const` or `volatile` type.
    Qualified(Id, Qualifiers),
    /// A pointer or a reference, with its `*`, `&` or `&&`.
    Pointer(Id, &'static str),
    /// `element[length]`
    Array { element: Id, length: Id },
    /// `result (params)`
    Function { result: Id, params: Vec<Id> },
    /// The kernel's template parameter with this index.
    TemplateParam(usize),
    /// The arguments for a parameter pack.
    Pack(Vec<Id>),
    /// `pattern...`
    Expansion(Id),
    /// An expression or its type, which only a compiler can evaluate.
    Expression,
}

#[derive(Clone, Copy, Default)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
}

/// A function's symbol.
pub struct Tree<'s> {
    pub nodes: Vec<Node<'s>>,
    pub name: Id,
    /// The types of its parameters, if they could be read.
    pub params: Option<Vec<Id>>,
}

/// The template arguments that end a function's name, if it is a template's instance.
pub fn template_arguments<'n>(nodes: &'n [Node<'_>], name: Id) -> Option<&'n [Id]> {
    match &nodes[name] {
        Node::Instance { arguments, .. } => Some(arguments),
        _ => None,
    }
}
