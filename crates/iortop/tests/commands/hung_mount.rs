//! The traced programs are stuck on a mount that does not answer, and iortop is not.

use rustix::process::Signal;

use crate::support::{HungMount, Process, isolated, needs, wait_until};
use crate::{assert_has, attempt, json, output, script, started};

#[test]
fn a_path_below_a_hung_mount_is_recorded_with_the_calls_that_are_stuck_there() {
    needs!(Root);
    isolated(|dir| {
        let mut victim = Process::paused(&mut script(dir, "echo ready; read _; [ -e m/data/f ]"));
        // Dropped first, since the victim cannot be reaped until then.
        let _mount = HungMount::on(dir.join("m"));
        let recorder = started(dir, "iortop record -o a --path m/data");
        victim.resume();
        wait_until("the stuck call is saved", || {
            let report = attempt(dir, "iortop report a.partial --format json").stdout;
            report.contains("/m/data/f").then_some(())
        });
        recorder.signal(Signal::TERM);
        recorder.finish().succeeded();
        let report = json(dir, "iortop report a --format json");
        let mut stuck = report["in_flight"].as_array().unwrap().iter();
        let stuck = stuck.find(|call| call["pid"] == victim.pid()).unwrap();
        assert_eq!(stuck["path"], dir.join("m/data/f").to_str().unwrap());

        output(dir, "ln -s m/data link; iortop trace -d 100ms --path link/f");
    });
}

#[test]
fn a_working_directory_on_a_hung_mount_does_not_stop_output_elsewhere() {
    needs!(Root);
    isolated(|dir| {
        let _mount = HungMount::on(dir.join("m"));
        let mut record = crate::support::iortop();
        record.args(["record", "-d", "100ms", "-o"]).arg(dir.join("a"));
        crate::support::run(record.current_dir(dir.join("m")));
        assert!(dir.join("a").exists());
    });
}

#[test]
fn programs_on_a_hung_mount_cost_no_other_stack_its_names() {
    needs!(Root);
    isolated(|dir| {
        let _mount = HungMount::on(dir.join("m"));
        output(dir, "$W unpack chain");
        let work = "for n in 1 2 3; do m/sh$n -c \"echo > out\"; done; ./chain";
        output(dir, &format!("iortop record --stacks -o a -- sh -c '{work}'"));
        let stacks = |filter| {
            output(
                dir,
                &format!(
                    "iortop export a --format folded --by stack --metric count --filter '{filter}'"
                ),
            )
        };
        assert_has(&stacks("name=out op=write"), &["[sh1]", "[sh2]", "[sh3]"]);
        assert_has(&stacks("comm=chain op=write"), &[";main;load;parse;store;"]);
    });
}
