use super::key::key;
use super::*;
use crate::image::Instances;

/// Symbols that nvcc wrote, each followed by the kernel's signature.
const SYMBOLS: &str = "\
_Z5plainv plain()
_ZL2stPi st(int *)
__nv_static_25__9199f993_4_a_cu_35ba7107__Z2stPi st(int *)
_ZN36_GLOBAL__N__9199f993_4_a_cu_35ba71072anEPiPKf an(int *, const float *)
_ZN1n2v12inE1PPS1_RKS1_PK6__halfPVim n::v1::in(P, P *, const P &, const __half *, volatile int *, unsigned long)
_Z1kPPfPKPKfPFiiEPA4_f k(float **, const float *const *, int (*)(int), float (*)[4])
_Z1tIfLin4ELj3ELb1EL1C1EEvPKT_N1VIS1_E4typeEPS5_S1_ t<float, -4, 3, true, (C)1>(const float *, V<float>::type, V<float> *, float)
_Z2pkIJfPiEEviDpT_ pk<float, int *>(int, float, int *)
_Z2pkIJEEviDpT_ pk<>(int)
_Z3pk2IJfiEEvDpPKT_ pk2<float, int>(const float *, const int *)
_Z2cqIPiEvT_PKS1_RS1_ cq<int *>(int *, int *const *, int *&)
_Z2cqIKiEvT_PKS1_RS1_ cq<const int>(int, const int *, const int &)
_Z2enIiENSt9enable_ifIXgtstT_Li2EEvE4typeEPS1_ en<int>(int *)
_Z1bIiENSt9enable_ifIXsr1n1AIT_EE5valueEvE4typeEPS1_N1n1AIS1_EEPfS8_ b<int>(int *, n::A<int>, float *, float *)
_Z1cIiENSt9enable_ifIXaasr3std7is_sameIT_iEE5valuentL_ZSt9is_same_vEEvE4typeEPS1_PfS5_ c<int>(int *, float *, float *)
_Z1eIiENSt9enable_ifIXaaL_ZN1n2vvEEclsr1nE2cfIT_EEEvE4typeEPS2_PfS6_ e<int>(int *, float *, float *)
_Z1gI1AIiEENSt9enable_ifIXsrT_5valueEvE4typeEPS3_PfS7_ g<A<int>>(A<int> *, float *, float *)
_Z1hIiLi2ELi0EEv1RIT_XT0_EEPS0_IS1_XplT0_Li1EEEDTplcvS1__ELi1EEPfS6_ h<int, 2, 0>(R<int, 2>, R<int, {expression}> *, {expression}, float *, float *)
_Z1iIXadL_Z2opiEEEvPi i<op>(int *)
_Z2lbIZ1pIfEvT_EUlfE_EvS1_Pi lb<p<float>::{body}::{lambda}>(p<float>::{body}::{lambda}, int *)";

fn symbols() -> impl Iterator<Item = (&'static str, &'static str)> {
    SYMBOLS.lines().map(|line| line.split_once(' ').unwrap())
}

#[test]
fn a_symbol_gives_its_kernels_signature() {
    for (symbol, signature) in symbols() {
        let read = Function::of(symbol).and_then(|function| function.signature());
        assert_eq!(read.as_deref(), Some(signature), "{symbol}");
    }
}

#[test]
fn a_name_is_known_even_if_the_parameters_cannot_be_read() {
    let function = Function::of("_Z1kIfEvDv4_f").unwrap();
    assert_eq!(function.name, "k<float>");
    assert!(function.params.is_none());
}

#[test]
fn only_a_member_of_a_dependent_type_may_be_an_alias() {
    // template <class T> void k(T, typename T::type, typename V<T>::type, n::V<T>), with V<int>::In
    let function = Function::of("_Z1kIN1VIiE2InEEvT_NS3_4typeENS0_IS3_E4typeEN1n1VIS3_EE").unwrap();
    let aliases = Vec::from_iter(function.params.unwrap().iter().map(|param| param.may_be_alias));
    assert_eq!(aliases, [false, true, true, false]);
}

#[test]
fn parameters_that_contradict_the_device_code_are_not_used() {
    let function = Function::of("_Z1kPfi").unwrap();
    assert!(function.params_of_sizes(&[8, 4]).is_some());
    for sizes in [&[8][..], &[8, 8], &[4, 4]] {
        assert!(function.params_of_sizes(sizes).is_none(), "{sizes:?}");
    }
}

#[test]
fn the_usual_spellings_of_a_name_are_equal() {
    for (one, other) in [
        ("a::k<float,4>", " a :: k< float, 4u >"),
        ("k(const V<const int> *, unsigned)", "k(V<int const> const*, unsigned int)"),
        ("k<(n::C)1, -2>", "k<1, (long)-2L>"),
        ("k()", "k(void)"),
    ] {
        assert_eq!(key(one), key(other));
    }
    assert_ne!(key("k(const int **)"), key("k(int *const *)"));
    assert_ne!(key("k<unsigned long>"), key("k<unsignedlong>"));
}

#[test]
fn a_kernel_is_listed_by_the_shortest_name_that_is_its_alone() {
    let kernels =
        ["c", "_Z1cPf", "_Z1oPf", "_Z1oPi", "_Z1uv", "_Z1sv", "_ZL1sv", "_Z1tImEvv", "_Z"];
    let instances = Instances::from([("t<size_t>".into(), "_Z1tImEvv".into())]);
    let names = KernelNames::new(&kernels.map(String::from), &instances);
    let all = "_Z;_Z1sv;_ZL1sv;c;c(float *);o(float *);o(int *);t<size_t>;u";
    assert_eq!(names.all().join(";"), all);
    assert_eq!(names.find("o"), Match::Several(vec!["o(float *)".into(), "o(int *)".into()]));
    assert_eq!(names.find("o(int*)"), Match::One("_Z1oPi"));
    assert_eq!(names.find("t<unsigned long>"), Match::One("_Z1tImEvv"));
    assert_eq!(names.find("t"), Match::None);
}

#[test]
fn a_symbol_that_is_too_deep_or_too_long_when_spelled_is_not_read() {
    for unit in ["IS_", "IP", "IJ", "IXng", "IZ1f", "IN1a", "IL", "IXadL_Z1f", "IXsr1a", "IFPA"] {
        let symbol = format!("_Z1f{}", unit.repeat(100_000));
        assert!(Function::of(&symbol).is_none(), "{unit}");
    }
    let long_path = format!("_ZN{}Ev", "1a".repeat(100_000));
    assert!(Function::of(&long_path).is_none());
    // Its template argument is itself.
    assert!(Function::of("_Z1fIT_Evv").is_none());

    // Each parameter is a pair of the one before it.
    let mut doubling = String::from("_Z1f1pIiiE");
    for digit in ('0'..='9').chain('A'..='Z') {
        doubling += &format!("S_IS{digit}_S{digit}_E");
    }
    assert!(Function::of(&doubling[..50]).unwrap().params.is_some());
    assert!(Function::of(&doubling).unwrap().params.is_none());
}

#[test]
fn a_damaged_symbol_is_found_by_the_name_that_it_is_listed_by() {
    let mut random = fastrand::Rng::with_seed(1);
    let letters = Vec::from_iter(SYMBOLS.chars().chain(['é']));
    for (symbol, _) in symbols() {
        for _ in 0..500 {
            let mut damaged = Vec::from_iter(symbol.chars());
            let at = random.usize(2..damaged.len());
            let end = damaged.len().min(at + random.usize(0..3));
            damaged.splice(at..end, random.choice(&letters).copied());
            let damaged = String::from_iter(damaged);
            let names = KernelNames::new(std::slice::from_ref(&damaged), &Instances::new());
            let name = names.name_of(&damaged);
            assert!(name == damaged || names.find(name) == Match::One(&damaged), "{damaged}");
        }
    }
}
