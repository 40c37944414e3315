//! Finds a module's kernels by their C++ names.

use std::collections::{HashMap, HashSet};

use super::Function;
use super::key::key;
use crate::image::Instances;

/// The names of a module's kernels. Each symbol is read once, when this is made.
#[derive(Debug)]
pub struct KernelNames {
    /// The symbols that each name and each signature may mean, by its key.
    symbols: HashMap<String, Vec<String>>,
    /// The name to list for each symbol, which means no other kernel.
    names: HashMap<String, String>,
}

/// What a C++ name means.
#[derive(Debug, PartialEq, Eq)]
pub enum Match<'a> {
    /// No kernel.
    None,
    /// The kernel with this symbol.
    One(&'a str),
    /// Several kernels, which have these names of their own, in sorted order.
    Several(Vec<String>),
}

impl KernelNames {
    /// Names the kernels that have these distinct symbols.
    pub fn new(kernels: &[String], instances: &Instances) -> Self {
        let mut symbols = HashMap::<_, Vec<_>>::new();
        let mut spellings = Vec::new();
        for symbol in kernels {
            let mut own = Vec::new();
            if let Some(function) = Function::of(symbol) {
                let signature = function.signature();
                own.push(function.name);
                own.extend(signature);
            }
            for spelling in &own {
                symbols.entry(key(spelling)).or_default().push(symbol.clone());
            }
            spellings.push(own);
        }

        // A look-up tries the instances' names and the symbols first.
        let taken = HashSet::<_>::from_iter(kernels.iter().chain(instances.keys()));
        let is_unique = |name: &String| !taken.contains(name) && symbols[&key(name)].len() == 1;
        // This is read backwards, so that a symbol's first name is the one that stays.
        let instantiated: HashMap<_, _> =
            instances.iter().rev().map(|(name, symbol)| (symbol, name)).collect();
        let mut names = HashMap::new();
        for (symbol, own) in kernels.iter().zip(&spellings) {
            let given = instantiated.get(symbol).copied();
            let name = given.or_else(|| own.iter().find(|name| is_unique(name)));
            names.insert(symbol.clone(), name.unwrap_or(symbol).clone());
        }
        Self { symbols, names }
    }

    /// The kernel that has this C++ name, with or without its parameters.
    pub fn find(&self, name: &str) -> Match<'_> {
        match self.symbols.get(&key(name)).map(Vec::as_slice) {
            None => Match::None,
            Some([symbol]) => Match::One(symbol),
            Some(symbols) => Match::Several(self.sorted_names(symbols)),
        }
    }

    /// Whether a kernel has this symbol.
    pub fn has_symbol(&self, symbol: &str) -> bool {
        self.names.contains_key(symbol)
    }

    /// The name that the kernel with this symbol is listed by.
    pub fn name_of<'a>(&'a self, symbol: &'a str) -> &'a str {
        self.names.get(symbol).map_or(symbol, String::as_str)
    }

    /// A name for each kernel, in sorted order.
    pub fn all(&self) -> Vec<String> {
        self.sorted_names(self.names.keys())
    }

    fn sorted_names<'a>(&self, symbols: impl IntoIterator<Item = &'a String>) -> Vec<String> {
        let names = symbols.into_iter().map(|symbol| self.name_of(symbol).to_owned());
        let mut names = Vec::from_iter(names);
        names.sort();
        names
    }
}
