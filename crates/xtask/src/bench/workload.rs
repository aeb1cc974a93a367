//! What is traced. The code of each is in `crates/workloads/src/timed.rs`.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use super::rig::Rig;
use super::server;
use super::tracer::Tracer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Workload {
    Pread,
    PreadAll,
    Stat,
    Open,
    Temporary,
    Outside,
    Pwrite,
    Uring,
    Aio,
    Direct,
    Fault,
    OutsideFault,
    Spawn,
    OutsideSpawn,
    OutsideSwitch,
    Pipe,
    Sqlite,
    Tar,
    Compile,
    Redis,
    Pgbench,
}

const INSERTS: usize = 5_000;
const ARCHIVED: usize = 10_000;
const UNITS: usize = 10;

impl Workload {
    pub const QUICK: &[Self] = &[Self::Pread, Self::Stat, Self::Open, Self::Outside];

    pub fn title(self) -> &'static str {
        match self {
            Self::Pread => "cached 4 KiB `pread`",
            Self::PreadAll => "the same on every core",
            Self::Stat => "`stat` of a deep path",
            Self::Open => "`open` and `close`",
            Self::Temporary => "create, write, close, delete",
            Self::Outside => "`pread` outside the scope",
            Self::Pwrite => "buffered 4 KiB `pwrite`",
            Self::Uring => "cached read through io_uring",
            Self::Aio => "cached read through AIO",
            Self::Direct => "direct `pread` from the disk",
            Self::Fault => "page fault",
            Self::OutsideFault => "page fault outside the scope",
            Self::Spawn => "starting a process",
            Self::OutsideSpawn => "starting a process outside the scope",
            Self::OutsideSwitch => "context switch outside the scope",
            Self::Pipe => "a pipe's ping-pong",
            Self::Redis => "Redis, 30,000 `GET`",
            Self::Pgbench => "pgbench, 1,600 transactions",
            Self::Sqlite => "`sqlite3`, 5,000 commits without syncs",
            Self::Tar => "`tar` of 10,000 small files",
            Self::Compile => "`gcc` on 10 files",
        }
    }

    /// Whether it is a whole program, timed once from start to end.
    pub fn is_program(self) -> bool {
        self >= Self::Sqlite
    }

    /// The script of its server, if it has one.
    pub fn server(self) -> Option<&'static str> {
        match self {
            Self::Redis => Some(include_str!("redis.sh")),
            Self::Pgbench => Some(include_str!("pgbench.sh")),
            _ => None,
        }
    }

    /// Whether it runs while the tracer watches another process.
    pub fn is_outside(self) -> bool {
        matches!(
            self,
            Self::Outside | Self::OutsideFault | Self::OutsideSpawn | Self::OutsideSwitch
        )
    }

    pub fn has_children(self) -> bool {
        self.is_program() || self == Self::Spawn
    }

    /// Whether it is there to show the cost of an optional probe.
    pub fn is_beyond_syscalls(self) -> bool {
        (Self::Pwrite..=Self::OutsideSwitch).contains(&self)
    }

    pub fn usually_runs_under(self, tracer: Tracer) -> bool {
        match tracer {
            Tracer::Bare | Tracer::Iortop | Tracer::WaitsOnly => true,
            Tracer::SwitchFloor => self == Self::Pipe || self.server().is_some(),
            _ if self == Self::Pipe || self.server().is_some() => tracer == Tracer::Floor,
            Tracer::Core => self == Self::Pread || self.is_beyond_syscalls(),
            Tracer::Preemptible => {
                matches!(self, Self::Pread | Self::Stat | Self::Outside | Self::Uring)
            }
            Tracer::Baseline => false,
            Tracer::Floor if self == Self::OutsideSwitch => true,
            Tracer::Stacks => matches!(self, Self::Pread | Self::Spawn) || self.is_program(),
            Tracer::Floor | Tracer::Bpftrace | Tracer::Perf | Tracer::Strace => {
                !self.is_beyond_syscalls()
            }
        }
    }

    pub fn package(self) -> Option<&'static str> {
        match self {
            Self::Sqlite => Some("sqlite3"),
            Self::Compile => Some("gcc"),
            Self::Redis => Some("redis-tools"),
            Self::Pgbench => Some("postgresql"),
            _ => None,
        }
    }

    /// The arguments of the `workloads` program.
    pub fn words(self, length: Duration) -> Vec<String> {
        let (name, rest): (_, &[&str]) = match self {
            Self::Pread | Self::Outside => ("pread", &[]),
            Self::PreadAll => ("pread-all", &[]),
            Self::Stat => ("stat", &[]),
            Self::Open => ("open", &[]),
            Self::Temporary => ("temporary", &[]),
            Self::Pwrite => ("pwrite", &[]),
            Self::Uring => ("uring", &[]),
            Self::Aio => ("aio", &[]),
            Self::Direct => ("direct", &[]),
            Self::Fault | Self::OutsideFault => ("fault", &[]),
            Self::Spawn | Self::OutsideSpawn => ("spawn", &[]),
            Self::OutsideSwitch => ("switch", &[]),
            Self::Pipe => ("pipe", &[]),
            Self::Redis | Self::Pgbench => ("command", server::CLIENT),
            Self::Sqlite => ("command", &["sqlite3", "-init", "../inserts.sql", "db"]),
            Self::Tar => ("command", &["tar", "-cf", "tree.tar", "-C", "..", "tree"]),
            Self::Compile => ("command", &["sh", "../compile.sh"]),
        };
        let head = [format!("timed-{name}"), length.as_millis().to_string()];
        head.into_iter().chain(rest.iter().map(|word| (*word).to_owned())).collect()
    }

    /// A syscall, and how many of it iortop must have counted in the workload's directory.
    pub fn expected(self, steps: u64) -> Option<(&'static str, u64)> {
        match self {
            Self::Pread | Self::PreadAll | Self::Direct => Some(("pread64", steps)),
            Self::Stat => Some(("newfstatat", steps)),
            Self::Open => Some(("openat,close", 2 * steps)),
            Self::Temporary => Some(("openat,write,close,unlinkat", 4 * steps)),
            Self::Outside => Some(("pread64", 0)),
            Self::Pwrite => Some(("pwrite64", steps)),
            Self::Uring => Some(("io_uring:read", steps)),
            Self::Aio => Some(("aio:read", steps)),
            // Each commit, and that of the table, deletes its journal.
            Self::Sqlite => Some(("unlink,unlinkat", INSERTS as u64 + 1)),
            // tar writes records of 10 KiB. A file takes 1 KiB, and the directory and the end 1.5.
            Self::Tar => Some(("write", (ARCHIVED as u64 * 1024 + 1536).div_ceil(10_240))),
            _ => None,
        }
    }

    /// Makes a program's input.
    pub fn prepare(self, rig: &Rig) -> Result<()> {
        match self {
            Self::Sqlite => {
                // With syncs, the time would be the disk's and would hide the tracer's.
                let mut sql = "PRAGMA synchronous = OFF; CREATE TABLE t (n, text);\n".to_owned();
                for number in 0..INSERTS {
                    writeln!(sql, "INSERT INTO t VALUES ({number}, 'row {number}');")?;
                }
                fs::write(rig.path("inserts.sql"), sql)?;
            }
            Self::Tar => {
                fs::create_dir_all(rig.path("tree"))?;
                for number in 0..ARCHIVED {
                    fs::write(rig.path(&format!("tree/{number}")), [b'a'; 500])?;
                }
                rustix::fs::syncfs(fs::File::open(rig.path("tree"))?)?;
            }
            Self::Compile => {
                let headers = ["math", "pthread", "signal", "stdio", "stdlib", "string", "unistd"];
                let mut unit = headers.map(|name| format!("#include <{name}.h>\n")).concat();
                unit.push_str("int show(double x) { return printf(\"%f\", sqrt(x)); }\n");
                fs::write(rig.path("unit.c"), unit)?;
                let each = (0..UNITS).map(|number| format!("gcc -O2 -c ../unit.c -o {number}.o\n"));
                fs::write(rig.path("compile.sh"), format!("set -e\n{}", String::from_iter(each)))?;
            }
            _ => {}
        }
        Ok(())
    }
}
