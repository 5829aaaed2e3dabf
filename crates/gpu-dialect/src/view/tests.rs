use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Inlined, Search, Sources};

fn view(source: &str) -> Option<Inlined> {
    let view =
        Sources::load(source, Search::default(), |_| None).device_view(&["k<Asked>".into()])?;
    Some(view.sources.inline("t", |_| String::new()))
}

/// The lines that start with `-` must go, and all others must stay.
fn check(marked: &str) {
    let lines = || marked.lines().map(str::trim_start);
    let source: Vec<_> = lines().map(|line| line.trim_start_matches('-')).collect();
    let expected: Vec<_> =
        lines().map(|line| if line.starts_with('-') { "" } else { line }).collect();
    let text = view(&source.join("\n")).unwrap().source;
    let found = text.split('\n').map(|line| if line.trim() == "\\" { "" } else { line.trim() });
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn kernels_keep_what_they_reach_by_name() {
    check(
        "using namespace std;
        -using namespace at;
        -using std::vector;
        namespace cg = cooperative_groups;
        struct Asked {};
        enum { ROWS = 2, COLUMNS };
        const int FIRST = 1, STEPS = 2;
        typedef float (*Op)(float);
        __constant__ float table[COLUMNS];
        -float* data;
        -struct Timer { virtual void start(); };
        static_assert(STEPS > 1);
        -static_assert(sizeof(Timer) > 1);
        namespace a { extern \"C\" {
        __device__ int twice(int);
        template <> __device__ float twice<float>(float x) { return x; }
        -__device__ int unused(int x) { return x; }
        } }
        int plain(int x) { return x; }
        float2 operator+(float2 a, float2 b) { return a; }
        -bool operator==(Timer a, Timer b) { return true; }
        template <class T> __global__ void k(Op data) { cg::sync(a::twice(plain(STEPS))); }
        template void k<int>(Op);
        -template <class T> void launch() { k<T><<<1, 1>>>(0); }
        -template void launch<int>();
        -int main() {
        -#pragma omp parallel
        -}",
    );
}

#[test]
fn a_class_keeps_its_layout_and_loses_its_host_methods() {
    check(
        "struct __align__(8) Matrix : Base<int> {
        float* at; int rows{0};
        -Matrix(int n) : at{nullptr}, rows(n) { cudaMalloc(&at, n); }
        -~Matrix();
        public:
        virtual int kind();
        __device__ float operator()(int i) const { return at[i]; }
        -void print() const;
        };
        -Matrix::~Matrix() { cudaFree(at); }
        -void Matrix::print() const { printf(\"}\"); }
        __global__ void k(Matrix m) {}",
    );
}

#[test]
fn macros_that_make_kernels_keep_them_and_lose_their_launchers() {
    check(
        "__device__ int op_add(int);
        -__device__ int op_sub(int);
        #define KERNEL(name) \\
        __global__ void name##_kernel() { op_##name(1); } \\
        -void name(cudaStream_t s) { name##_kernel<<<1, 1, 0, s>>>(); } \\

        #define LAUNCHER(name) void name() { cudaDeviceSynchronize(); }
        KERNEL(add)
        -LAUNCHER(wait)
        -PYBIND11_MODULE(name, m) { m.def(); }",
    );
}

#[test]
fn branches_that_each_open_a_brace_count_once() {
    check(
        "#if A
        -void run(int) {
        #else
        -void run() {
        #endif
        -cudaFree(0); }
        #if 0
        don't {
        #endif
        __global__ void k() {}",
    );
}

#[test]
fn a_source_with_no_kernel_or_no_host_code_keeps_its_mistakes() {
    assert!(view("int main() { oops }").is_none());
    assert!(
        view("#include <typo.h>\nint x = ;\n__globl__ void a() {}\n__global__ void b() {}")
            .is_none()
    );
}

#[test]
fn a_header_stays_if_kernels_use_it_or_it_might_choose_their_code() {
    let stays = |name: &str, rest: &str| {
        let source =
            format!("#include <{name}>\nint main() {{}}\n__global__ void k() {{\n{rest}\n}}");
        view(&source).unwrap().source.contains(&format!("<{name}>"))
    };
    assert!(!stays("complex", "int complex;") && stays("complex", "std::complex<float> z;"));
    assert!(!stays("config.h", "") && stays("config.h", "#ifdef WIDE\nf();\n#endif"));
    assert!(stays("config.h", "#ifndef N\n#define N 1\n#endif\nf(N);"));
    assert!(!stays("config.h", "#define WIDE\n#ifdef WIDE\nf();\n#endif"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_view_of_any_text_only_blanks_it(
        text in "([(){}<>;,=:~*\n]|::|a |M |é |struct |enum |operator|namespace |typedef |__global__ |cout |\n#define M|\n#if a\n|\n#else\n|\n#endif\n){0,50}"
    ) {
        let source = format!("__global__ void k() {{}} int main() {{}}\n{text}");
        let left = view(&source).unwrap().source;
        prop_assert_eq!(left.len(), source.len());
        prop_assert!(left.bytes().zip(source.bytes()).all(|(new, old)| new == old || new == b' ' && old != b'\n'));
    }
}
