//! What a test needs of the machine, and the loud skip when that is missing.

use std::env;
use std::io::Write;

use super::{find_program, find_python_with_perf};

#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// To load the probe, mount, and change user.
    Root,
    /// A program in `PATH`.
    Program(&'static str),
    /// A Python that has `-X perf`.
    PythonWithPerf,
    /// A type of filesystem that the kernel has, or can load.
    Filesystem(&'static str),
    /// A throwaway machine of `cargo xtask vm`, where a test may change the whole system.
    Guest,
}

/// Ends the test unless all are met: `needs!(Root, Program("fio"))`. See [`lacks`].
macro_rules! needs {
    ($($need:ident $(($detail:expr))?),+) => {
        if $crate::support::lacks(&[$($crate::support::Need::$need $(($detail))?),+]) {
            return;
        }
    };
}
pub(crate) use needs;

/// Whether one of these is missing. If so it says which, or with `CI=true` fails the test.
pub fn lacks(needs: &[Need]) -> bool {
    let Some(missing) = needs.iter().find_map(|need| need.missing()) else { return false };
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(env::var("CI").as_deref() != Ok("true"), "{test} needs {missing}");
    // Not `eprintln!`, which the harness hides for a test that passes.
    let _ = writeln!(std::io::stderr(), "SKIPPED: {test} needs {missing}; try: cargo xtask test");
    true
}

impl Need {
    pub fn is_met(self) -> bool {
        self.missing().is_none()
    }

    fn missing(self) -> Option<String> {
        match self {
            Self::Root => (!rustix::process::geteuid().is_root()).then(|| "root".into()),
            Self::Program(name) => find_program(name).is_none().then(|| format!("`{name}`")),
            Self::PythonWithPerf => {
                find_python_with_perf().is_none().then(|| "Python 3.12 or newer".into())
            }
            Self::Filesystem(name) => {
                let opened =
                    rustix::mount::fsopen(name, rustix::mount::FsOpenFlags::FSOPEN_CLOEXEC);
                opened.is_err().then(|| format!("a kernel with {name}"))
            }
            Self::Guest => env::var_os("IORTOP_TEST_GUEST").is_none().then(|| "a guest".into()),
        }
    }
}

/// Whether this is a guest without hardware virtualisation, some twenty times slower than its host.
pub fn emulated() -> bool {
    env::var("IORTOP_TEST_GUEST").as_deref() == Ok("tcg")
}
