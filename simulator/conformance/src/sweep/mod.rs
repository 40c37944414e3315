//! Generated kernels, each of which tries one form of one instruction on many operands.

pub mod collectives;
pub mod comparisons;
pub mod conversions;
pub mod floats;
pub mod integers;
mod operands;

use crate::case::{Case, Code, Program};
use crate::compare::{Nans, Tolerance};
use crate::inputs::Rng;
use operands::{Kind, Restriction};

const BLOCK: usize = 128;
const OPERANDS: [&str; 4] = ["%a", "%b", "%c", "%e"];
const RESULTS: [&str; 2] = ["%d", "%r"];

/// Expands braces as a shell does: `add{,.sat}.s32 sub.s32` gives three words.
fn expand(patterns: &str) -> Vec<String> {
    let word = |pattern: &str| match pattern.split_once('{') {
        None => vec![pattern.to_owned()],
        Some((head, rest)) => {
            let (choices, tail) = rest.split_once('}').expect("braces come in pairs");
            choices.split(',').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
        }
    };
    patterns.split_whitespace().flat_map(word).collect()
}

/// The forms that [`expand`] gives, all of one signature.
fn family(patterns: &str, signature: &str) -> impl Iterator<Item = Form> {
    expand(patterns).into_iter().map(move |name| Form::new(name, signature))
}

pub struct Form {
    name: String,
    /// Reads [`OPERANDS`] and sets [`RESULTS`]. `%cell` is global memory that it may use.
    body: String,
    results: Vec<Kind>,
    operands: Vec<Kind>,
    restrict: Restriction,
    nans: Nans,
    tolerance: Option<Tolerance>,
}

impl Form {
    /// `signature` is as in `pred = T T`: the names of [`Kind`]s, where `T` is the instruction's
    /// last type, `U` the type before that, and `W` twice as wide as `T`.
    fn new(name: String, signature: &str) -> Self {
        let suffix = |back| name.rsplit('.').nth(back).expect("the instruction has its types");
        let kind = |word| match word {
            "T" => Kind::named(suffix(0)),
            "U" => Kind::named(suffix(1)),
            "W" => Kind::named(if suffix(0).ends_with("16") { "b32" } else { "b64" }),
            _ => Kind::named(word),
        };
        let (results, operands) = signature.split_once('=').expect("a signature has two sides");
        let [results, operands] =
            [results, operands].map(|side| side.split_whitespace().map(kind).collect::<Vec<_>>());
        let (to, from) =
            (RESULTS[..results.len()].join("|"), OPERANDS[..operands.len()].join(", "));
        let body = format!("{name} {to}, {from};");
        Self {
            name,
            body,
            results,
            operands,
            restrict: |_, _| {},
            nans: Nans::Unspecified,
            tolerance: None,
        }
    }

    /// Replaces the body. `OP` in it stands for the instruction.
    fn body(self, body: &str) -> Self {
        Self { body: body.replace("OP", &self.name), ..self }
    }

    /// Tells apart forms that have the same instruction.
    fn variant(self, label: &str) -> Self {
        Self { name: format!("{}-{label}", self.name), ..self }
    }

    fn restrict(self, restrict: Restriction) -> Self {
        Self { restrict, ..self }
    }

    fn nans(self, nans: Nans) -> Self {
        Self { nans, ..self }
    }

    fn within(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    fn ptx(&self) -> String {
        let (mut params, mut before, mut after) = (Vec::new(), String::new(), String::new());
        let operands = OPERANDS.iter().zip(&self.operands).map(|pair| (pair, true));
        let results = RESULTS.iter().zip(&self.results).map(|pair| (pair, false));
        for ((register, kind), is_operand) in operands.chain(results) {
            let (letter, bytes) = (&register[1..], kind.bytes());
            let (at, ty) = (format!("%at_{letter}"), format!("b{}", bytes * 8));
            params.push(format!(".param .u64 param_{letter}"));
            before += &format!(
                ".reg .{} {register};\n.reg .b64 {at};\nld.param.u64 {at}, [param_{letter}];\n\
                 cvta.to.global.u64 {at}, {at};\nmad.wide.u32 {at}, %row, {bytes}, {at};\n",
                if kind.is_predicate() { "pred" } else { &ty },
            );
            match (is_operand, kind.is_predicate()) {
                (true, false) => before += &format!("ld.global.{ty} {register}, [{at}];\n"),
                (false, false) => after += &format!("st.global.{ty} [{at}], {register};\n"),
                (true, true) => {
                    before +=
                        &format!("ld.global.b32 %t, [{at}];\nsetp.ne.b32 {register}, %t, 0;\n")
                }
                (false, true) => {
                    after += &format!("selp.b32 %t, 1, 0, {register};\nst.global.b32 [{at}], %t;\n")
                }
            }
        }
        let (params, body) = (params.join(", "), self.body.replace("%cell", "%at_d"));
        format!(
            ".version 8.3\n.target sm_90\n.address_size 64\n\n\
             .visible .entry sweep({params})\n{{\n.reg .b32 %row, %t;\n\
             mov.u32 %row, %ctaid.x;\nmov.u32 %t, %tid.x;\nmad.lo.u32 %row, %row, {BLOCK}, %t;\n\
             {before}\n{body}\n\n{after}ret;\n}}\n"
        )
    }

    fn case(self) -> Case {
        // Every value is recorded where there is a tolerance, so such a form gets few rows.
        let rows = if self.tolerance.is_some() { BLOCK } else { 16 * BLOCK };
        let program = Program { name: self.name.clone(), code: Code::Ptx(self.ptx()) };
        let mut case = program.case("sweep", (rows / BLOCK) as u32, BLOCK as u32);
        for column in operands::columns(&self.operands, rows, self.restrict) {
            case = case.input(|_: &mut Rng| column);
        }
        for kind in &self.results {
            case = case.output(kind.ty, rows * kind.lanes);
        }
        (case.name, case.nans, case.tolerance) = (self.name, self.nans, self.tolerance);
        case
    }
}

pub fn cases(forms: Vec<Form>) -> Vec<Case> {
    forms.into_iter().map(Form::case).collect()
}
