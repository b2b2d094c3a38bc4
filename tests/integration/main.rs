//! Tests of the real binary. The golden cases are found at run time, so adding one needs no build.

mod backends;
mod cases;
mod durability;
mod embedding;
mod folder;
mod fuzz;
mod manual;
mod scale;
mod scheduler;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let written = [
        backends::TESTS,
        durability::TESTS,
        embedding::TESTS,
        fuzz::TESTS,
        manual::TESTS,
        scale::TESTS,
        scheduler::TESTS,
    ]
    .concat();
    let written = written.into_iter().map(|(name, test)| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), cases::trials().into_iter().chain(written).collect()).exit();
}

/// Lists test functions under their paths.
#[macro_export]
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$((concat!(module_path!(), "::", stringify!($name)), $name)),*];
    };
}
