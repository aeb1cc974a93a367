//! Which guests there are, and which tests each runs.

use std::fmt;

use super::kernel::Series;

#[derive(Clone, Copy, Debug)]
pub struct Guest {
    pub series: Series,
    pub suite: Suite,
}

/// A part of the tests in `crates/iortop/tests/kernel`, chosen by their modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// All that need only the guest's own disks.
    General,
    /// The same without the floods of `overload`, which are slow to emulate and try iortop more
    /// than the kernel.
    GeneralWithoutFloods,
    /// The third of those that is about causes, so that two guests can share a kernel's tests.
    Causes,
    /// The other two thirds.
    BesidesCauses,
    /// Those that make filesystems and block devices, and compare with the devices' counters.
    Storage,
    /// Enough to run each of the probe's programs on each of its hooks, busy CPUs and every cause
    /// included. Another guest runs all general tests on the same release.
    EachProgram,
    ManyCpus,
    /// Those that need systemd, container engines or iortop's packages. Their guest is a whole Debian.
    Systemd,
}

const STORAGE: &str = "filesystems|stacked|throttled";
const EACH_PROGRAM: &str = "asynchronous|causes|disk|fields|limits|locks|preemption|processes|stacks|strace|timing|waits_only";
const CAUSES: &str = "causes|limits|locks|waits_only";
const MANY_CPUS: &str = "many_cpus";
const SYSTEMD: &str = "systemd";

impl Guest {
    /// Those of `cargo xtask vm`, and so of CI. The slowest come first, and on two cores the two parts
    /// of 6.1 then end together.
    pub const USUAL: &[Self] = &[
        Self { series: Series::V6_12, suite: Suite::GeneralWithoutFloods },
        Self { series: Series::Newest, suite: Suite::EachProgram },
        Self { series: Series::V6_1, suite: Suite::BesidesCauses },
        Self { series: Series::V6_1, suite: Suite::Causes },
    ];

    /// Those of `--full`. The slowest come first, so that no core is left idle at the end.
    pub const FULL: &[Self] = &[
        Self { series: Series::Rt, suite: Suite::General },
        Self::SYSTEMD,
        Self { series: Series::Rt, suite: Suite::Storage },
        Self { series: Series::Newest, suite: Suite::Storage },
        Self { series: Series::V6_12, suite: Suite::Storage },
        Self { series: Series::V6_1, suite: Suite::Storage },
        Self { series: Series::Tagged, suite: Suite::EachProgram },
        Self { series: Series::V6_1, suite: Suite::ManyCpus },
    ];

    pub const SYSTEMD: Self = Self { series: Series::V6_12, suite: Suite::Systemd };

    pub fn cpus(self) -> u32 {
        if self.suite == Suite::ManyCpus { 64 } else { 2 }
    }
}

/// Its name, which is one word and starts each line of its output.
impl fmt::Display for Guest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.suite {
            Suite::ManyCpus => write!(out, "{}x{}", self.series, self.cpus()),
            Suite::Causes => write!(out, "{}-causes", self.series),
            Suite::Storage => write!(out, "{}-storage", self.series),
            Suite::Systemd => write!(out, "{}-systemd", self.series),
            _ => write!(out, "{}", self.series),
        }
    }
}

impl Suite {
    /// The shell script that runs those of its tests whose names contain `filter`.
    pub fn script(self, filter: &str) -> String {
        let grep = match self {
            Self::General => format!("-v '^({STORAGE}|{MANY_CPUS}|{SYSTEMD})::'"),
            Self::GeneralWithoutFloods => {
                format!("-v '^({STORAGE}|{MANY_CPUS}|{SYSTEMD}|overload)::'")
            }
            Self::Causes => format!("'^({CAUSES})::'"),
            Self::BesidesCauses => {
                format!("-v '^({STORAGE}|{MANY_CPUS}|{SYSTEMD}|overload|{CAUSES})::'")
            }
            Self::Storage => format!("'^({STORAGE})::'"),
            Self::EachProgram => format!("'^({EACH_PROGRAM})::'"),
            Self::ManyCpus => format!("'^{MANY_CPUS}::'"),
            Self::Systemd => format!("'^{SYSTEMD}::'"),
        };
        let chosen = format!("chosen() {{ grep -E {grep} | grep -F -e {}; }}", quoted(filter));
        format!("{chosen}\nof_causes='^({CAUSES})::'\n{}", include_str!("tests.sh"))
    }
}

/// `word`, as a shell must be given it.
pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
