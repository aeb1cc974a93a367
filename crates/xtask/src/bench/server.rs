//! A server that runs through all the trials of its workload, and is traced with its client.

use std::fs;

use anyhow::Result;

use super::rig::Rig;
use crate::shell::{self, Run};

/// In the rig's directory. It takes `start`, `work` or `stop`.
const SCRIPT: &str = "server.sh";
/// The client, as run from a workload's directory.
pub const CLIENT: &[&str] = &["sh", "../server.sh", "work"];

pub struct Server<'a> {
    rig: &'a Rig,
    pub pid: u32,
}

impl<'a> Server<'a> {
    pub fn start(rig: &'a Rig, script: &str) -> Result<Self> {
        fs::write(rig.path(SCRIPT), script)?;
        let pid = rig.command("sh").args([SCRIPT, "start"]).read()?.trim().parse()?;
        Ok(Self { rig, pid })
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.rig.command("sh").args([SCRIPT, "stop"]).run() {
            shell::say(format!("the server {} may still be running: {error:#}", self.pid));
        }
    }
}
