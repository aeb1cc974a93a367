//! `cargo xtask dist`: a static binary and its packages for each architecture.

use std::fs;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::arch::Arch;
use crate::packages::{Contents, Packages, VERSION, deb};
use crate::shell::{self, Run};
use crate::{licences, vm};

/// Traces three writes with the `iortop` in `PATH`, and fails unless it counts their bytes.
const TRACES: &str = r#"set -e
iortop record -o check.ior.zst -- dd if=/dev/zero of=written bs=100 count=3
seen=$(iortop export check.ior.zst --format folded --filter name=written --by name --metric write)
echo "iortop saw: $seen"
test "$seen" = "written 300""#;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Build only for this architecture
    #[arg(long)]
    arch: Option<Arch>,
    /// Then run lintian, and trace with the packaged binary: here, if this machine can run it, and
    /// in the usual guests. The guest with systemd tries all packages of this machine's architecture
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let out = shell::target().join("dist");
    fs::create_dir_all(&out)?;
    let notices = licences::notices()?;
    fs::write(out.join("COPYRIGHT"), &notices)?;

    for &arch in args.arch.as_ref().map_or(Arch::value_variants(), std::slice::from_ref) {
        shell::say(format!("building the static binary for {}", arch.debian()));
        arch.cargo_build("musl")?.args(["--release", "--package", "iortop"]).run()?;
        let built = shell::target().join(arch.triple("musl")).join("release/iortop");
        let binary = out.join(format!("iortop-{VERSION}-{}", arch.machine()));
        let mut strip = shell::command(format!("{}-linux-gnu-strip", arch.machine()));
        strip.arg(built).arg("-o").arg(&binary).run()?;
        let headers = shell::command("readelf").arg("--segments").arg(&binary).read()?;
        ensure!(!headers.contains("INTERP"), "{} is not static", binary.display());

        let contents = Contents { arch, binary: &binary, notices: &notices, is_compressed: true };
        let packages = Packages::build(&out, &contents)?;
        for file in [&binary, &packages.deb, &packages.rpm, &packages.image] {
            println!("{}", file.display());
        }
        if args.check {
            check(packages, arch)?;
        }
    }
    Ok(())
}

fn check(packages: Packages, arch: Arch) -> Result<()> {
    let package = &packages.deb;
    shell::say(format!("running lintian on {}", package.display()));
    deb::lint(package)?;
    shell::say(format!("installing {} and tracing with it", package.display()));
    let scratch = tempfile::tempdir_in(shell::target())?;
    let bin = deb::install(package, scratch.path())?;
    if arch.is_native() {
        let mut here = shell::as_root("env");
        here.arg(format!("PATH={}:/usr/bin:/bin", bin.display()));
        here.args(["sh", "-c", TRACES]).current_dir(&scratch).run()?;
    }
    vm::run(&vm::Args::script(arch, bin.join("iortop"), TRACES))?;
    if arch.is_native() {
        vm::run(&vm::Args::for_packages(bin.join("iortop"), packages))?;
    }
    Ok(())
}
