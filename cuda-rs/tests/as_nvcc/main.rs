//! Holds what an expression means to us against what it means to nvcc with no options.
//!
//! Each group of `expressions.txt` becomes one kernel, which stores each expression's value and a
//! number for its type. The kernel is compiled by us and by nvcc itself, and both are run. On a
//! toolkit with no nvcc, a group must compile or be refused with its cause.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cuda_rs::*;
use cuda_toolkit::Toolkit;

/// Every type that the expressions have. Any other is stored as 0.
const TYPES: &str = "bool,char,signed char,unsigned char,short,unsigned short,int,unsigned,long,\
    unsigned long,long long,unsigned long long,float,double";

/// Expressions that share what stands before their kernel.
#[derive(Default)]
struct Group {
    /// Whether NVRTC cannot give it nvcc's meaning, so that nvcc must compile it.
    needs_nvcc: bool,
    options: Vec<String>,
    opening: String,
    expressions: Vec<String>,
}

fn groups() -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    let lines = include_str!("expressions.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("//")) {
        if let Some(title) = line.strip_prefix("== ") {
            let words = title.split(' ');
            let options = words.clone().filter(|word| word.starts_with('-')).map(String::from);
            let headers = words.filter(|word| word.starts_with('<'));
            groups.push(Group {
                needs_nvcc: title.starts_with("nvcc"),
                options: options.collect(),
                opening: headers.map(|header| format!("#include {header}\n")).collect(),
                expressions: Vec::new(),
            });
            continue;
        }
        let group = groups.last_mut().unwrap();
        match line.strip_prefix("> ") {
            Some(declaration) => group.opening += &format!("{declaration}\n"),
            None => group.expressions.extend(line.split(" ;; ").map(String::from)),
        }
    }
    groups
}

impl Group {
    /// The kernel. Its first output says whether NVRTC compiled it.
    fn text(&self) -> String {
        let mut text = self.opening.clone();
        text += "template <class T> __device__ int kind(T) { return 0; }\n";
        for (index, name) in TYPES.split(',').enumerate() {
            text +=
                &format!("template <> __device__ int kind({name}) {{ return {}; }}\n", index + 1);
        }
        text += "template <class T> __device__ void put(double *&out, T value) {
                *out++ = kind(value), *out++ = (double)value;
                *out++ = T(0.5) == T(0) ? (double)((unsigned long long)value % 65521) : 0;
            }
            extern \"C\" __global__ void k(double *out, float f, double d, int i) {\n";
        for expression in ["#ifdef __CUDACC_RTC__"].into_iter().chain(self.listed()) {
            text += &match expression.starts_with('#') {
                true => format!("{expression}\nput(out, 1);\n#else\nput(out, 0);\n#endif\n"),
                false => format!("put(out, ({expression}));\n"),
            };
        }
        text + "}\n"
    }

    fn listed(&self) -> impl Iterator<Item = &str> {
        self.expressions.iter().map(String::as_str)
    }

    fn compile(&self) -> Result<Compiled> {
        let source = self.options.iter().fold(Source::cuda(self.text()), Source::raw_option);
        Ok(source.compile(ComputeCapability::new(7, 5))?)
    }

    /// Each expression's type, value and low digits.
    fn run(&self, gpu: &Context, ptx: &str) -> Result<Vec<[f64; 3]>> {
        let kernel: Kernel<(Out<f64>, f32, f64, i32)> = gpu.load_ptx(ptx)?.kernel("k")?;
        let stream = gpu.stream()?;
        let mut out = stream.zeros::<f64>(3 * (1 + self.expressions.len()))?;
        // SAFETY: the kernel stores three numbers for its compiler, and for each expression.
        unsafe { stream.launch(&kernel, LaunchConfig::new(1, 1), (&mut out, 11.0, 0.3, 60_000)) }?;
        Ok(bytemuck::cast_slice(&stream.download(&out)?).to_vec())
    }

    /// The expressions that we give another type or value than nvcc does.
    fn differences(&self, gpu: &Context) -> Result<Vec<String>> {
        let name = &self.expressions[0];
        if nvcc().is_none() {
            let refusal = self.compile().err().map(|error| error.to_string());
            let is_right = refusal.as_ref().map_or(!self.needs_nvcc, |message| {
                let causes = ["its meaning under nvcc: ", "only nvcc knows"];
                // An older toolkit lacks some of libcu++, or C++20.
                let lacks = ["open source file \"cuda/std/", "invalid value for --std"];
                lacks.iter().any(|lack| message.contains(lack))
                    || self.needs_nvcc && causes.iter().any(|cause| message.contains(cause))
            });
            let refusal = refusal.unwrap_or("NVRTC compiled it".into());
            return Ok(Vec::from_iter((!is_right).then(|| format!("{name}: {refusal}"))));
        }
        let options = Vec::from_iter(self.options.iter().map(String::as_str));
        let expected = self.run(gpu, &run_nvcc(&self.text(), &[&["-ptx"], &*options].concat()))?;
        let compiled = self.compile()?;
        let got = self.run(gpu, compiled.ptx().unwrap())?;
        if (got[0][1] == 0.0) != self.needs_nvcc {
            return Ok(vec![format!("{name}: the other compiler served its group")]);
        }

        let is_same = |a: &[f64; 3], b: &[f64; 3]| a.map(f64::to_bits) == b.map(f64::to_bits);
        let all = self.listed().zip(got[1..].iter().zip(&expected[1..]));
        let differing = all.filter(|(_, (got, expected))| !is_same(got, expected));
        Ok(differing.map(|(text, (a, b))| format!("{text}: {a:?}, but nvcc gives {b:?}")).collect())
    }
}

fn nvcc() -> Option<PathBuf> {
    Some(Toolkit::find().unwrap().program("nvcc")?.canonicalize().unwrap())
}

/// What nvcc writes for a source.
fn run_nvcc(text: &str, options: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cu"), text).unwrap();
    let mut command = Command::new(nvcc().unwrap());
    command.args(["-arch=compute_75", "--expt-relaxed-constexpr", "-w", "-o", "out", "k.cu"]);
    let output = command.args(options).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read_to_string(folder.path().join("out")).unwrap()
}

fn assert_alike(groups: &[Group]) -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let mut differences = Vec::new();
    for group in groups {
        differences.extend(group.differences(&gpu)?);
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

#[test]
fn each_expression_means_what_it_means_to_nvcc() -> Result<()> {
    let groups = groups();
    assert!(groups.iter().map(|group| group.expressions.len()).sum::<usize>() >= 300);
    assert_alike(&groups)
}

#[test]
fn each_maths_function_takes_mixed_arguments_as_nvcc_does() -> Result<()> {
    let unary = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs \
        floor ilogb isfinite isinf isnan lgamma llrint llround log log10 log1p log2 logb lrint \
        lround nearbyint rint round signbit sin sinh sqrt tan tanh tgamma trunc";
    let binary = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder";
    let mut calls = Vec::new();
    for (names, lists) in [
        (unary, &["f", "d", "i % 7", "5UL"][..]),
        (binary, &["f, f", "f, d", "f, 3", "3, f", "d, 3", "i, 2L", "f, (short)2"]),
        ("fma", &["f, f, f", "f, f, 1", "f, d, f", "i, 2, 3"]),
        ("ldexp scalbn scalbln", &["f, 2", "d, 2", "i, 2"]),
    ] {
        for name in names.split(' ') {
            calls.extend(lists.iter().map(|list| format!("{name}({list})")));
        }
    }
    // A qualified name reaches the same function if it gives the same type.
    let typed = |scope| calls.iter().map(move |call| format!("decltype({scope}{call})()"));
    let mut expressions = Vec::from_iter(["::", "std::"].into_iter().flat_map(typed));
    expressions.extend(calls);
    assert_alike(&[Group { expressions, ..Group::default() }])
}
