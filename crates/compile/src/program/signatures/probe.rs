//! The C++ that makes a compiler write the types of kernels' parameters into its PTX.

use std::collections::{BTreeSet, HashMap};

use cuda_ptx::check::Param;
use cuda_ptx::outline;

use super::{Compiler, Kernel, mangled};
use crate::Result;

/// The parameters, by the index of each kernel.
pub type Found = HashMap<usize, Vec<Param>>;

/// `__probe_param` has a static variable, whose symbol spells the template's arguments. Every name
/// is a reserved one, so that no macro of the source's replaces it, and C++11 is enough.
/// A type with no size, such as `void` or a struct that is only declared, gets a size of 0.
const TEMPLATES: &str = r#"#line 1 "__probe"
template <int __Kernel, int __Index, int __Value, int __Size, int __Align, class __Type>
__device__ char *__probe_param() { static char __variable; return &__variable; }

template <class __Type, class = char> struct __probe_layout { enum { __size = 0, __align = 1 }; };
template <class __Type> struct __probe_layout<__Type, decltype(char(sizeof(__Type[1])))> {
    enum { __size = sizeof(__Type), __align = alignof(__Type) };
};

template <class __Type, int __Value> struct __probe_is {
    typedef __probe_layout<__Type> __layout;
    template <int __Kernel, int __Index> static __device__ char *__at() {
        return __probe_param<__Kernel, __Index, __Value,
                             __layout::__size, __layout::__align, __Type>();
    }
};
template <class __Type> struct __probe_of : __probe_is<__Type, 0> {};
template <class __Type> struct __probe_of<const __Type *> : __probe_is<__Type, 1> {};
template <class __Type> struct __probe_of<const volatile __Type *> : __probe_is<__Type, 1> {};
template <class __Type> struct __probe_of<__Type *> : __probe_is<__Type, 2> {};
template <class __Type> struct __probe_of<volatile __Type *> : __probe_is<__Type, 2> {};
template <class __Type> struct __probe_of<__Type &> : __probe_of<__Type *> {};
"#;

/// How the name of a variable that points to a kernel begins.
const POINTER: &str = "__probe_pointer_";

/// Probes the kernels. One whose name turns out to stand for another function is left out.
pub fn run(compiler: &Compiler<'_>, kernels: &[Kernel]) -> Result<Found> {
    let (ptx, _) = compiler.compile_with(&text(kernels))?;
    let (_, variables) = outline::symbols(&ptx);
    let mut params = HashMap::new();
    for symbol in variables {
        params.extend(mangled::param(&String::from_utf8_lossy(symbol)));
    }
    let ptx = String::from_utf8_lossy(&ptx);
    let pointees = HashMap::<_, _>::from_iter(ptx.lines().filter_map(pointee));

    let mut found = Found::new();
    for kernel in kernels {
        if kernel.has_c_linkage() && pointees.get(&kernel.index) != Some(&&*kernel.symbol) {
            continue;
        }
        let each = (0..kernel.param_count).map(|index| params.remove(&(kernel.index, index)));
        if let Some(all) = each.collect() {
            found.insert(kernel.index, all);
        }
    }
    Ok(found)
}

/// The kernel's index and the symbol that its pointer holds, if the line of PTX defines a pointer.
fn pointee(line: &str) -> Option<(usize, &str)> {
    let (_, rest) = line.split_once(POINTER)?;
    let (index, value) = rest.split_once(" = ")?;
    Some((index.parse().ok()?, value.trim_end().strip_suffix(';')?))
}

fn text(kernels: &[Kernel]) -> String {
    let mut text = String::from(TEMPLATES);
    for count in BTreeSet::from_iter(kernels.iter().map(|kernel| kernel.param_count)) {
        text += &function_for(count);
    }
    for kernel in kernels {
        let Kernel { index, param_count, .. } = kernel;
        let expression = kernel.of_its_type.as_ref().unwrap_or(&kernel.name);
        let function = format!("__probe_with_{param_count}<{index}>");
        text += &kernel.marker();
        if kernel.has_c_linkage() {
            text += &format!("#undef {}\n", kernel.symbol);
        }
        text += &format!(
            "__device__ decltype({function}(({expression}), 0)) {POINTER}{index} = {expression};
            extern \"C\" __global__ void __probe_{index}(char *volatile *__out) {{
                {function}({POINTER}{index}, __out);
            }}\n"
        );
    }
    text
}

/// A function that takes a kernel with `count` parameters, uses the variable of each, and returns
/// the kernel. Given an overloaded name, it picks the `void` function with that many parameters.
fn function_for(count: usize) -> String {
    let types = Vec::from_iter((0..count).map(|index| format!("__Type{index}")));
    let mut declared = String::new();
    let mut uses = String::new();
    for (index, ty) in types.iter().enumerate() {
        declared += &format!(", class {ty}");
        uses += &format!("*__out = __probe_of<{ty}>::template __at<__Kernel, {index}>();\n");
    }
    let types = types.join(", ");
    format!(
        "template <int __Kernel{declared}> __device__
        void (*__probe_with_{count}(void (*__function)({types}), char *volatile *__out))({types}) {{
            {uses}return __function;
        }}\n"
    )
}
