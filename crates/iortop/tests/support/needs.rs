//! What a test needs of the machine, and the loud skip when that is missing.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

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
    /// A controller of cgroups that is on, by its names in versions 1 and 2. A guest may turn it on.
    Controller([&'static str; 2]),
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
            Self::Controller([v1, v2]) => {
                let on = fs::read_to_string("/sys/fs/cgroup/cgroup.subtree_control");
                let is_on = on.is_ok_and(|on| on.split_whitespace().any(|name| name == v2));
                let is_met = is_on || cgroup_of_v1(v1).is_some() || Self::Guest.is_met();
                (!is_met).then(|| format!("the `{v2}` controller of cgroups"))
            }
            Self::Guest => env::var_os("IORTOP_TEST_GUEST").is_none().then(|| "a guest".into()),
        }
    }
}

/// This process's cgroup under `controller`, if that is in version 1.
pub fn cgroup_of_v1(controller: &str) -> Option<PathBuf> {
    fs::read_to_string("/proc/self/cgroup").unwrap().lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        controllers.split(',').any(|name| name == controller).then(|| path.into())
    })
}

/// Whether this is a guest without hardware virtualisation, some twenty times slower than its host.
pub fn emulated() -> bool {
    env::var("IORTOP_TEST_GUEST").as_deref() == Ok("tcg")
}
