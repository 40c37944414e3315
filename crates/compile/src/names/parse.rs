//! Reads a mangled symbol in one pass. It knows the part of the grammar that kernels' symbols use,
//! and gives `None` for the rest.

use super::MOST_DEPTH;
use super::tree::{Id, Node, Qualifiers, Tree, template_arguments};

/// The codes of the built-in types.
const BUILT_IN: &str = "v void,b bool,c char,a signed char,h unsigned char,s short,\
    t unsigned short,i int,j unsigned,l long,m unsigned long,x long long,y unsigned long long,\
    n __int128,o unsigned __int128,f float,d double,e long double,g __float128,w wchar_t,z ...,\
    Du char8_t,Ds char16_t,Di char32_t,Dn decltype(nullptr),DF16_ _Float16,DF16b __bf16";

/// The codes of the standard library's commonest names.
const STANDARD: &str = "St std,Sa std::allocator,Sb std::basic_string,Ss std::string";

/// The codes of the operators with one operand, and with two.
const UNARY: &str = "ps ng ad de co nt sz az sZ nx";
const BINARY: &str = "pl mi ml dv rm an or eo ls rs eq ne lt gt le ge aa oo cm ix";

/// The built-in type that `mangled` starts with, and the rest.
pub fn built_in(mangled: &str) -> Option<(&'static str, &str)> {
    decode(BUILT_IN, mangled)
}

fn decode<'s>(table: &'static str, mangled: &'s str) -> Option<(&'static str, &'s str)> {
    let mut entries = table.split(',').filter_map(|entry| entry.split_once(' '));
    entries.find_map(|(code, name)| Some((name, mangled.strip_prefix(code)?)))
}

/// Reads a function's symbol.
pub fn parse(symbol: &str) -> Option<Tree<'_>> {
    let rest = without_file_prefix(symbol)?.strip_prefix("_Z")?;
    let mut parser = Parser { rest, nodes: Vec::new(), substitutions: Vec::new(), depth: 0 };
    let name = parser.name()?;
    let params = parser.params_of_kernel(name);
    Some(Tree { nodes: parser.nodes, name, params })
}

/// In relocatable code, a `static` kernel's symbol follows `__nv_static_LENGTH_FILE_`.
fn without_file_prefix(symbol: &str) -> Option<&str> {
    let Some(rest) = symbol.strip_prefix("__nv_static_") else { return Some(symbol) };
    let (length, rest) = rest.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

struct Parser<'s> {
    rest: &'s str,
    nodes: Vec<Node<'s>>,
    /// The earlier parts that `S_`, `S0_` and so on stand for.
    substitutions: Vec<Id>,
    depth: usize,
}

impl<'s> Parser<'s> {
    fn eat(&mut self, code: &str) -> bool {
        self.expect(code).is_some()
    }

    fn expect(&mut self, code: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(code)?;
        Some(())
    }

    fn eat_one_of(&mut self, codes: &str) -> bool {
        codes.split(' ').any(|code| self.eat(code))
    }

    fn take_while(&mut self, is_taken: impl Fn(&u8) -> bool) -> &'s str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.bytes().take_while(is_taken).count());
        taken
    }

    fn is_at_digit(&self) -> bool {
        self.rest.starts_with(|next: char| next.is_ascii_digit())
    }

    /// An index in this radix, where `_` is 0 and `0_` is 1.
    fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(u8::is_ascii_alphanumeric);
        self.expect("_")?;
        if digits.is_empty() {
            return Some(0);
        }
        usize::from_str_radix(digits, radix).ok()?.checked_add(1)
    }

    fn add(&mut self, node: Node<'s>) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Lets later parts of the symbol refer to a node.
    fn remember(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }

    /// Every cycle in the grammar passes through this.
    fn nested(&mut self, read: fn(&mut Self) -> Option<Id>) -> Option<Id> {
        if self.depth == MOST_DEPTH {
            return None;
        }
        self.depth += 1;
        let id = read(self);
        self.depth -= 1;
        id
    }

    /// Reads items up to and including an `E`.
    fn list(&mut self, read: fn(&mut Self) -> Option<Id>) -> Option<Vec<Id>> {
        let mut items = Vec::new();
        while !self.eat("E") {
            items.push(self.nested(read)?);
        }
        Some(items)
    }

    fn params_of_kernel(&mut self, name: Id) -> Option<Vec<Id>> {
        // Only a template's symbol has the type of its result.
        if template_arguments(&self.nodes, name).is_some() {
            self.ty()?;
        }
        if self.rest == "v" {
            return Some(Vec::new());
        }
        let mut params = vec![self.ty()?];
        while !self.rest.is_empty() {
            params.push(self.ty()?);
        }
        Some(params)
    }

    fn name(&mut self) -> Option<Id> {
        if self.eat("N") {
            return self.qualified_name();
        }
        if self.eat("Z") {
            return self.local_name();
        }
        let scope = self.eat("St").then(|| self.add(Node::Word("std")));
        let name = self.name_in(scope)?;
        if self.rest.starts_with('I') {
            self.remember(name);
        }
        self.with_arguments(name)
    }

    fn qualified_name(&mut self) -> Option<Id> {
        // These are the qualifiers of a member function.
        self.take_while(|letter| b"rVKRO".contains(letter));
        let mut path = None;
        loop {
            let is_remembered = self.rest.starts_with('S');
            let longer = match (self.rest.bytes().next()?, path) {
                (b'S', None) => self.substitution()?,
                (b'T', None) => self.template_param()?,
                (b'D', None) => self.decltype()?,
                (b'I', Some(template)) => self.with_arguments(template)?,
                _ => self.name_in(path)?,
            };
            if self.eat("E") {
                return Some(longer);
            }
            if !is_remembered {
                self.remember(longer);
            }
            // This follows a variable whose initialiser has a lambda.
            self.eat("M");
            path = Some(longer);
        }
    }

    /// The name of something that is declared inside a function.
    fn local_name(&mut self) -> Option<Id> {
        let function = self.nested(Self::name)?;
        self.list(Self::ty)?;
        let body = self.add(Node::Word("{body}"));
        let scope = self.add(Node::Scoped { scope: function, name: body });
        let name = self.nested(Self::name)?;
        // A number tells apart the things of one name.
        if self.eat("__") {
            self.index(10)?;
        } else if self.eat("_") {
            self.rest = self.rest.get(1..)?;
        }
        Some(self.add(Node::Scoped { scope, name }))
    }

    /// One part of a name, after the parts in `scope`.
    fn name_in(&mut self, scope: Option<Id>) -> Option<Id> {
        // This marks internal linkage.
        self.eat("L");
        let word = if self.eat("Ul") {
            self.list(Self::ty)?;
            self.index(10)?;
            "{lambda}"
        } else if self.eat("Ut") {
            self.index(10)?;
            "{unnamed}"
        } else if self.eat_one_of("cl C1 C2") {
            "{member}"
        } else {
            self.identifier()?
        };
        // These are ABI tags.
        while self.eat("B") {
            self.identifier()?;
        }
        let name = self.add(Node::Word(word));
        Some(scope.map_or(name, |scope| self.add(Node::Scoped { scope, name })))
    }

    fn identifier(&mut self) -> Option<&'s str> {
        let length = self.take_while(u8::is_ascii_digit).parse().ok()?;
        let word;
        (word, self.rest) = self.rest.split_at_checked(length)?;
        let is_valid = |next: char| next.is_alphanumeric() || matches!(next, '_' | '$');
        (!word.is_empty() && word.chars().all(is_valid)).then_some(word)
    }

    fn substitution(&mut self) -> Option<Id> {
        if let Some((name, rest)) = decode(STANDARD, self.rest) {
            self.rest = rest;
            return Some(self.add(Node::Word(name)));
        }
        self.expect("S")?;
        let index = self.index(36)?;
        self.substitutions.get(index).copied()
    }

    fn template_param(&mut self) -> Option<Id> {
        self.expect("T")?;
        let index = self.index(10)?;
        Some(self.add(Node::TemplateParam(index)))
    }

    /// An instance of `template` if arguments follow, or else `template` itself.
    fn with_arguments(&mut self, template: Id) -> Option<Id> {
        if !self.eat("I") {
            return Some(template);
        }
        let arguments = self.list(Self::argument)?;
        Some(self.add(Node::Instance { template, arguments }))
    }

    fn argument(&mut self) -> Option<Id> {
        if self.eat("X") {
            let value = self.expression()?;
            self.expect("E")?;
            Some(value)
        } else if self.eat_one_of("J I") {
            let items = self.list(Self::argument)?;
            Some(self.add(Node::Pack(items)))
        } else if self.rest.starts_with('L') {
            self.expression()
        } else {
            self.ty()
        }
    }

    fn ty(&mut self) -> Option<Id> {
        if let Some((name, rest)) = built_in(self.rest) {
            self.rest = rest;
            return Some(self.add(Node::Word(name)));
        }
        let head = if self.rest.starts_with('S') && !self.rest.starts_with("St") {
            self.substitution()?
        } else if self.rest.starts_with('T') {
            let param = self.template_param()?;
            self.remember(param)
        } else {
            let ty = self.nested(Self::new_type)?;
            return Some(self.remember(ty));
        };
        let ty = self.with_arguments(head)?;
        Some(if ty == head { ty } else { self.remember(ty) })
    }

    /// A type that is spelled out, and not a reference to another.
    fn new_type(&mut self) -> Option<Id> {
        let letters = self.take_while(|letter| b"rVK".contains(letter));
        let node = if !letters.is_empty() {
            let is_const = letters.contains('K');
            let is_volatile = letters.contains('V');
            Node::Qualified(self.ty()?, Qualifiers { is_const, is_volatile })
        } else if let Some((sign, rest)) = decode("P *,R &,O &&", self.rest) {
            self.rest = rest;
            Node::Pointer(self.ty()?, sign)
        } else if self.eat("A") {
            let length = self.array_length()?;
            Node::Array { element: self.ty()?, length }
        } else if self.eat_one_of("F DoF") {
            Node::Function { result: self.ty()?, params: self.list(Self::ty)? }
        } else if self.eat("M") {
            self.ty()?;
            self.ty()?;
            Node::Word("{pointer to member}")
        } else if self.eat("Dp") {
            Node::Expansion(self.ty()?)
        } else if self.rest.starts_with('D') {
            return self.decltype();
        } else {
            return self.name();
        };
        Some(self.add(node))
    }

    fn array_length(&mut self) -> Option<Id> {
        let digits = self.take_while(u8::is_ascii_digit);
        if self.eat("_") {
            return Some(self.add(Node::Word(digits)));
        }
        let length = self.expression()?;
        self.expect("_")?;
        Some(length)
    }

    fn decltype(&mut self) -> Option<Id> {
        self.expect("DT").or_else(|| self.expect("Dt"))?;
        self.list(Self::expression)?;
        Some(self.add(Node::Expression))
    }

    /// Reads an expression, of which only the simplest kinds are kept.
    fn expression(&mut self) -> Option<Id> {
        if self.rest.starts_with('T') {
            return self.template_param();
        }
        if self.eat_one_of("L_Z adL_Z") {
            let name = self.nested(Self::name)?;
            self.list(Self::ty)?;
            return Some(name);
        }
        let node = if self.eat("L") {
            let ty = self.ty()?;
            let digits = self.take_while(|next| next.is_ascii_digit() || next.is_ascii_lowercase());
            self.expect("E")?;
            Node::Literal { ty, digits }
        } else if self.eat("sp") {
            Node::Expansion(self.nested(Self::expression)?)
        } else {
            self.skip_operation()?;
            Node::Expression
        };
        Some(self.add(node))
    }

    /// Passes over an expression. Later parts of the symbol may refer to the types in it.
    fn skip_operation(&mut self) -> Option<()> {
        let mut operands = 0;
        if self.eat_one_of(UNARY) {
            operands = 1;
        } else if self.eat_one_of(BINARY) {
            operands = 2;
        } else if self.eat("qu") {
            operands = 3;
        } else if self.eat_one_of("st at") {
            self.ty()?;
        } else if self.eat_one_of("cv sc") {
            self.ty()?;
            if self.eat("_") {
                self.list(Self::expression)?;
            } else {
                operands = 1;
            }
        } else if self.eat("tl") {
            self.ty()?;
            self.list(Self::expression)?;
        } else if self.eat("cl") {
            self.list(Self::expression)?;
        } else {
            if self.eat("sr") {
                self.skip_unresolved_scope()?;
            }
            self.unresolved_name()?;
        }
        for _ in 0..operands {
            self.nested(Self::expression)?;
        }
        Some(())
    }

    fn skip_unresolved_scope(&mut self) -> Option<()> {
        if self.is_at_digit() {
            self.list(Self::unresolved_name)?;
        } else if self.eat("N") {
            self.ty()?;
            self.list(Self::unresolved_name)?;
        } else {
            self.ty()?;
        }
        Some(())
    }

    fn unresolved_name(&mut self) -> Option<Id> {
        let name = self.name_in(None)?;
        self.with_arguments(name)
    }
}
