use std::process::Command;

use crate::script::Traced;
use crate::support::{Scratch, needs};
use crate::{assert_chain, assert_hint, assert_no_hint};

const FLAGS: [&str; 2] = ["--perf-basic-prof-only-functions", "--interpreted-frames-native-stack"];
const CHAIN: [&str; 4] = ["outer ", "middle ", "inner ", "fsync"];

fn node(dir: &Scratch, flags: &[&str]) -> Command {
    let mut node = Command::new("node");
    node.args(flags).arg(dir.file("chain.js", include_str!("scripts/chain.js")));
    node
}

#[test]
fn a_command_with_the_flags_gives_its_whole_chain() {
    needs!(Root, Program("node"));
    let dir = Scratch::new();
    let (stacks, recording) = Traced::command(&dir, &node(&dir, &FLAGS)).finish();
    assert_chain(&stacks, &CHAIN);
    assert_no_hint(&recording);
}

#[test]
fn a_running_process_with_the_flags_in_its_environment_gives_its_whole_chain() {
    needs!(Root, Program("node"));
    let dir = Scratch::new();
    let mut node = node(&dir, &[]);
    let (stacks, recording) =
        Traced::running(&dir, node.env("NODE_OPTIONS", FLAGS.join(" ")), |_| ()).finish();
    assert_chain(&stacks, &CHAIN);
    assert_no_hint(&recording);
}

#[test]
fn without_the_flags_a_note_gives_them() {
    needs!(Root, Program("node"));
    let dir = Scratch::new();
    let (_, recording) = Traced::command(&dir, &node(&dir, &[])).finish();
    assert_hint(&recording, &FLAGS);
}
