//! The lifetime and CPU time of processes.

use std::time::Instant;

use crate::support::{Scratch, needs, shell};

const TICK_NS: u64 = 10_000_000;

#[test]
fn a_process_has_its_lifetime_and_cpu_time_however_short_its_life() {
    needs!(Root);
    let dir = Scratch::new();
    // The shell computes until the kernel has charged it 10 ticks, which is its own account.
    let script = "env true; sleep 0.3; ticks=0
        while [ $ticks -lt 10 ]; do
            read -r stat < /proc/$$/stat; set -- $stat; ticks=$((${14} + ${15}))
        done; echo $ticks > ticks";
    let start = Instant::now();
    let recording = dir.record(&[], &shell(script));
    let report = recording.report();
    let elapsed = start.elapsed().as_nanos() as u64;
    let ticks: u64 = std::fs::read_to_string(dir.join("ticks")).unwrap().trim().parse().unwrap();

    let figures = |comm: &str| {
        let processes = report["processes"].as_array().unwrap();
        let process = processes.iter().find(|process| process["comm"] == comm).expect(comm);
        ["life_ns", "cpu_ns"].map(|figure| process[figure].as_u64().expect(figure))
    };
    let ([life, cpu], [slept, sleepers_cpu]) = (figures("sh"), figures("sleep"));
    assert!((300_000_000..life).contains(&slept) && life < elapsed, "{slept} {life} {elapsed}");
    assert!((ticks * TICK_NS..elapsed - 300_000_000).contains(&cpu), "{cpu} {elapsed}");
    assert!((1..slept).contains(&sleepers_cpu), "{sleepers_cpu}");
    let [brief_life, brief_cpu] = figures("true");
    assert!((1..life - slept).contains(&brief_life) && brief_cpu > 0, "{brief_life} {brief_cpu}");

    // The shell is forked before the recording begins, but its wait for the probe is no part of its life.
    let profile = recording.profile();
    let began = profile.segments()[0].span().start;
    let listed = Vec::from_iter(profile.segments().iter().flat_map(|it| it.processes()));
    let shell = listed.iter().rfind(|process| *process.comm == *b"sh").unwrap();
    assert!(shell.started > Some(began), "{shell:?} {began:?}");
}
