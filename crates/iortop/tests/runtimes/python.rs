use std::process::Command;

use crate::script::Traced;
use crate::support::{Scratch, find_python_with_perf, needs};
use crate::{assert_chain, assert_hint, assert_no_hint};

const CHAIN: [&str; 5] = ["py::<module>:", "py::outer:", "py::middle:", "py::inner:", "fsync"];

fn python(dir: &Scratch, flags: &[&str]) -> Command {
    let mut python = Command::new(find_python_with_perf().unwrap());
    python.args(flags).arg(dir.file("chain.py", include_str!("scripts/chain.py")));
    python
}

#[test]
fn a_command_with_perf_support_gives_its_whole_chain() {
    needs!(Root, PythonWithPerf);
    let dir = Scratch::new();
    let (stacks, recording) = Traced::command(&dir, &python(&dir, &["-X", "perf"])).finish();
    assert_chain(&stacks, &CHAIN);
    assert_no_hint(&recording);
}

#[test]
fn a_running_process_with_the_variable_set_gives_its_whole_chain() {
    needs!(Root, PythonWithPerf);
    let dir = Scratch::new();
    let mut python = python(&dir, &[]);
    let (stacks, recording) =
        Traced::running(&dir, python.env("PYTHONPERFSUPPORT", "1"), |_| ()).finish();
    assert_chain(&stacks, &CHAIN);
    assert_no_hint(&recording);
}

#[test]
fn a_forked_child_has_the_functions_that_its_parent_had_entered() {
    needs!(Root, PythonWithPerf);
    let dir = Scratch::new();
    let (stacks, recording) =
        Traced::command(&dir, python(&dir, &["-X", "perf"]).arg("fork")).finish();
    assert_chain(&stacks, &CHAIN);
    assert_no_hint(&recording);
}

#[test]
fn without_perf_support_a_note_gives_the_flag() {
    needs!(Root, PythonWithPerf);
    let dir = Scratch::new();
    let (_, recording) = Traced::command(&dir, &python(&dir, &[])).finish();
    assert_hint(&recording, &["3.12", "-X perf"]);
}
