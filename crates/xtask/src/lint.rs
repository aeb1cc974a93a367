//! `cargo xtask lint`: formatting and clippy, for every crate in the repository.

use anyhow::Result;

use crate::install;
use crate::shell::{self, Run};

pub fn run() -> Result<()> {
    for component in ["rustfmt", "clippy"] {
        if !shell::cargo()
            .arg(component.replace("rust", ""))
            .arg("--version")
            .output()?
            .status
            .success()
        {
            install::rustup_component(component)?;
        }
    }
    shell::say("checking the formatting");
    shell::cargo().args(["fmt", "--all", "--check"]).run()?;
    shell::say("running clippy");
    shell::cargo()
        .args(["clippy", "--locked", "--workspace", "--all-targets", "--all-features"])
        .args(["--", "--deny", "warnings"])
        .run()
}
