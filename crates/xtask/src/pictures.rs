//! `cargo xtask pictures`: makes the pictures in `assets/` again, from the sample beside them.

use anyhow::Result;

use crate::install;
use crate::shell::{self, Run};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Record a new sample first; this needs root
    #[arg(long)]
    record: bool,
}

pub fn run(args: &Args) -> Result<()> {
    install::debian(&["librsvg2-bin", "pngquant", "fonts-dejavu-core"])?;
    let mut build = shell::cargo();
    build.args(["build", "--locked", "--package", "iortop", "--bins", "--example", "pictures"]);
    build.run()?;
    let built = shell::target().join("debug");
    let program = built.join("examples/pictures");
    let mut pictures = if args.record {
        install::debian(&["sqlite3", "gcc", "libc6-dev", "make"])?;
        shell::as_root(program)
    } else {
        shell::command(program)
    };
    pictures.arg(built.join("iortop")).arg("assets").args(args.record.then_some("--record")).run()
}
