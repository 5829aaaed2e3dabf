//! The macro that lists a group's cases, and the one that makes tests of them all.

/// Lists the cases of the group in whose module it stands.
///
/// It takes the name of a macro to define, which [`suite!`] calls, and then each case as its
/// [`Case`](crate::Case) variant and the path of its function. A function that is left out is
/// reported as dead code.
macro_rules! cases {
    ($list:ident; $($kind:ident $first:ident $(:: $second:ident)?,)*) => {
        cases!(@named ($) $list; $($kind [$($second)? $first],)*);
    };
    (@named ($d:tt) $list:ident; $($kind:ident [$name:ident $($file:ident)?],)*) => {
        /// The cases of this group.
        #[allow(non_upper_case_globals)]
        pub mod cases {
            $(cases!(@constant $kind $name $($file)?);)*

            /// Every case with its name, for a runner other than [`suite!`].
            pub const ALL: &[(&str, $crate::Case)] = &[$((stringify!($name), $name)),*];
        }

        #[doc(hidden)]
        #[macro_export]
        macro_rules! $list {
            ($d test:ident $d group:ident) => {$($d test!($d group $name);)*};
        }
    };
    (@constant $kind:ident $name:ident) => {
        #[doc = concat!("`", stringify!($kind), "`")]
        pub const $name: $crate::Case = $crate::Case::$kind(super::$name);
    };
    (@constant $kind:ident $name:ident $file:ident) => {
        #[doc = concat!("`", stringify!($kind), "`")]
        pub const $name: $crate::Case = $crate::Case::$kind(super::$file::$name);
    };
}

/// Expands to one `#[test]` for each case, named `group::case`.
///
/// | Setting, in this order | Meaning |
/// |---|---|
/// | `device = EXPR` | Opens the device, as a `Result<Device>`. It is evaluated once in a process. |
/// | `second_device = EXPR` | Optional. Opens another, of any backend, for the `peers` group, which is skipped without it. |
/// | `requires = EXPR` | Optional. A `fn(Ability) -> bool` that is true for each optional [`Ability`](crate::Ability) that the backend has. A case fails if the device refuses one of those. |
/// | `ignore = "REASON"` | Optional. Marks every test as ignored, for hardware that may be absent. |
/// | `skip = { group::case = "REASON", group = "REASON" }` | Optional. Cases or whole groups that the backend cannot pass. |
///
/// A skipped case becomes the ignored test `group::case::skipped`, so a run with
/// `--include-ignored` leaves it out with `--skip ::skipped`. A skip that names no case does not
/// compile:
///
/// ```compile_fail,E0425
/// # fn open() -> gpu_core::Result<gpu_core::Device> { unimplemented!() }
/// gpu_conformance::suite! {
///     device = open(),
///     skip = { language::no_such_case = "misspelt" },
/// }
/// ```
#[macro_export]
macro_rules! suite {
    (
        device = $device:expr
        $(, second_device = $second:expr)?
        $(, requires = $required:expr)?
        $(, ignore = $ignore:literal)?
        $(, skip = { $($group:ident $(:: $case:ident)? = $reason:literal),* $(,)? })?
        $(,)?
    ) => {
        $crate::__suite! {
            ($) [$device $(, $required)?] [$($second)?] [$($ignore)?] $($([$group $($case)?] $reason)*)?
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __suite {
    (($d:tt) $device:tt [] $ignore:tt $($skips:tt)*) => {
        $crate::__suite! {
            @with ($d) $device [None] $ignore $($skips)* [peers] "needs a second device"
        }
    };
    (($d:tt) $device:tt [$second:expr] $ignore:tt $($skips:tt)*) => {
        $crate::__suite!(@with ($d) $device [Some(|| $second)] $ignore $($skips)*);
    };
    (
        @with ($d:tt) [$device:expr $(, $required:expr)?] [$second:expr] [$($ignore:literal)?]
        $([$group:ident $($case:ident)?] $reason:literal)*
    ) => {
        #[allow(dead_code)]
        fn run_conformance_case(case: $crate::Case, path: &str) {
            static SUITE: $crate::Suite = $crate::Suite::new(|| $device, $second);
            let run = || SUITE.run(case, path);
            $(let run = || $crate::requiring($required, run);)?
            run();
        }

        $($crate::__suite!(@exists $group $($case)?);)*

        // A skip becomes a rule that matches its case by name, ahead of the rule for all others.
        macro_rules! conformance_test {
            $(($group $($case)? $d($d name:ident)?) => {
                $crate::__suite!(@skipped $group $($case)? $d($d name)? $reason);
            };)*
            ($d group:ident $d name:ident) => {
                #[test]
                $(#[ignore = $ignore])?
                fn $d name() {
                    let path = concat!(module_path!(), "::", stringify!($d name));
                    super::run_conformance_case($crate::$d group::cases::$d name, path);
                }
            };
        }

        $crate::__suite! {
            @groups conformance_test
            allocator __allocator_cases
            arguments __arguments_cases
            asynchrony __asynchrony_cases
            buffers __buffers_cases
            callbacks __callbacks_cases
            capture __capture_cases
            copies __copies_cases
            device __device_cases
            events __events_cases
            executables __executables_cases
            faults __faults_cases
            files __files_cases
            fills __fills_cases
            fragmentation __fragmentation_cases
            futures __futures_cases
            graphs __graphs_cases
            growable __growable_cases
            handles __handles_cases
            independence __independence_cases
            language __language_cases
            large __large_cases
            launches __launches_cases
            model __model_cases
            modules __modules_cases
            ordering __ordering_cases
            peers __peers_cases
            pinned __pinned_cases
            specs __specs_cases
            threads __threads_cases
        }
    };
    (@groups $test:ident $($group:ident $list:ident)*) => {
        $(mod $group { $crate::$list!($test $group); })*
    };
    (@exists $group:ident) => {
        #[allow(unused_imports)]
        use $crate::$group::cases as _;
    };
    (@exists $group:ident $case:ident) => {
        const _: $crate::Case = $crate::$group::cases::$case;
    };
    (@skipped $group:ident $name:ident $reason:literal) => {
        mod $name {
            #[test]
            #[ignore = $reason]
            fn skipped() {
                let path = concat!(module_path!(), "::skipped");
                super::super::run_conformance_case($crate::$group::cases::$name, path);
            }
        }
    };
}
