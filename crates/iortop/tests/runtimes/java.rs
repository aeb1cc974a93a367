use std::process::Command;

use crate::script::Traced;
use crate::support::{Scratch, needs, run};
use crate::{assert_chain, assert_hint, assert_no_hint};

const FLAGS: [&str; 2] = ["-XX:+PreserveFramePointer", "-XX:-Inline"];
const CHAIN: [&str; 4] = ["Chain.outer(", "Chain.middle(", "Chain.inner(", "fsync"];
/// Several times as many calls as make the JVM compile a method.
const WARM: u32 = 2_000;

fn java(dir: &Scratch, flags: &[&str], warm_up: u32) -> Command {
    run(Command::new("javac").arg(dir.file("Chain.java", include_str!("scripts/Chain.java"))));
    let mut java = Command::new("java");
    // Compiling in the foreground makes it certain that the warm-up has had its effect.
    java.args(flags).args(["-Xbatch", "-cp", ".", "Chain", &warm_up.to_string()]);
    java
}

fn write_perf_map(pid: u32) {
    run(Command::new("jcmd").args([&pid.to_string(), "Compiler.perfmap"]));
}

#[test]
fn a_running_jvm_that_has_written_its_map_gives_its_whole_chain() {
    needs!(Root, Program("jcmd"));
    let dir = Scratch::new();
    let (stacks, recording) =
        Traced::running(&dir, &mut java(&dir, &FLAGS, WARM), write_perf_map).finish();
    assert_chain(&stacks, &CHAIN);
    assert_no_hint(&recording);
}

#[test]
fn a_command_gives_its_whole_chain_from_when_it_writes_its_map() {
    needs!(Root, Program("jcmd"));
    let dir = Scratch::new();
    let traced = Traced::command(&dir, &java(&dir, &FLAGS, WARM));
    write_perf_map(traced.pid());
    assert_chain(&traced.finish().0, &CHAIN);
}

#[test]
fn without_a_map_a_note_says_how_to_get_one() {
    needs!(Root, Program("jcmd"));
    let dir = Scratch::new();
    let (_, recording) = Traced::command(&dir, &java(&dir, &[], 0)).finish();
    assert_hint(&recording, &[FLAGS[0], "jcmd PID Compiler.perfmap"]);
}
