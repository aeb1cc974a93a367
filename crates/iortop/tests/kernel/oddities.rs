//! Habits of programs, and gaps in kernels, that must not lead to a wrong figure.

use std::process::Command;

use iortop_profile::model::Totals;
use iortop_profile::query::{Filter, Query};
use iortop_profile::{Cancel, build};
use serde_json::Value;

use crate::common::{notes, prepare, written};
use crate::support::{
    Recorder, Recording, Scratch, iortop_path, needs, steps, workload, workloads_path,
};

/// For the figures that no export has.
fn totals(recording: &Recording, filter: &str) -> Totals {
    let query = build!(Query { filter: Filter::parse(filter).unwrap() });
    recording.profile().totals(&query, &Cancel::default()).unwrap()
}

/// Records a command with an iortop that is started by way of `wrapper`.
fn record_under(dir: &Scratch, mut wrapper: Command, command: &Command) -> Recording {
    wrapper.arg(iortop_path()).env_remove("SUDO_UID").current_dir(dir);
    let tail = ["--".as_ref(), command.get_program()].into_iter().chain(command.get_args());
    Recorder::launch(wrapper, &[], &tail.collect::<Vec<_>>()).finish()
}

#[test]
fn a_kernel_is_judged_by_what_it_has_and_not_by_its_number() {
    needs!(Root, Program("setarch"));
    let (dir, mut as_linux_2_6) = (Scratch::new(), Command::new("setarch"));
    as_linux_2_6.arg("--uname-2.6");
    let recording = record_under(&dir, as_linux_2_6, &workload("write f 2 21"));
    assert_eq!(written(&recording.by("path"), &dir), "f=42");
    assert!(recording.report()["sources"][0]["kernel"].as_str().unwrap().starts_with("2.6"));
}

#[test]
fn a_member_that_the_kernel_lacks_costs_a_feature_and_not_the_start() {
    needs!(Root);
    let dir = Scratch::new();
    // A kernel without SMP has no `cpu`.
    let lacks = "task_struct.thread_info.cpu,task_struct.se.sum_exec_runtime,task_struct.cgroups,\
                 task_struct.self_exec_id,file.f_ra.prev_pos,dentry.d_seq,k_sigaction.sa.sa_flags";
    let recording = dir.record(&[], workload("write f 2 21").env("IORTOP_WITHOUT", lacks));
    assert_eq!(written(&recording.by("path"), &dir), "f=42");
    let report = recording.report();
    assert_eq!(report["processes"][0]["cpu_ns"], Value::Null);
    for blind_spot in ["CPU time", "cgroups", "EINTR"] {
        assert!(notes(&report).contains(blind_spot), "{}", notes(&report));
    }
}

#[test]
fn when_the_task_iterator_fails_cpu_time_is_unknown() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = record_under(&dir, workload("without-iterators"), &workload("write f 2 21"));
    assert_eq!(written(&recording.by("path"), &dir), "f=42");
    let report = recording.report();
    assert_eq!(report["processes"][0]["cpu_ns"], Value::Null);
    assert!(notes(&report).contains("task iterator failed"), "{}", notes(&report));
}

#[test]
fn a_process_with_one_thread_never_uses_more_than_one_cpu() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&[], &workload("many-children f 300"));
    let report: Value =
        serde_json::from_str(&recording.ask(&["report", "--format", "json", "--top", "400"]))
            .unwrap();
    let processes = report["processes"].as_array().unwrap();
    assert_eq!(processes.len(), 301);
    for process in processes {
        let [cpu, life] = ["cpu_ns", "life_ns"].map(|figure| process[figure].as_u64().unwrap());
        assert!(cpu <= life, "{process}");
    }
}

#[test]
fn a_long_title_is_whole_and_the_environment_is_never_part_of_it() {
    needs!(Root);
    for way in ["ended", "unended"] {
        let dir = Scratch::new();
        let mut command = Command::new("env");
        command.args(["-i", "PASSWORD=a-secret-of-some-length"]).arg(workloads_path());
        let recording = dir.record(&[], command.args(["set-title", way]));
        let rows = recording.by("path,cmdline").on(dir.join("f"));
        assert_eq!(rows.values("cmdline"), [recording.stdout.trim_end()], "{way}");
    }
}

#[test]
fn writing_behind_ones_reads_leaves_both_sequential() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "$W fill f 2");
    let recording = dir.record(&[], &workload("write-behind f"));
    for (op, count) in [("read", 512), ("write", 448)] {
        let figures = totals(&recording, &format!("name=f op={op}")).figures;
        assert_eq!((figures.count, figures.sequential), (count, count), "{op}");
    }
}

#[test]
fn io_uring_requests_are_judged_as_their_syscalls_are() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "mkdir dir; touch log grown cut");
    let recording = dir.record(&[], &workload("uring-upkeep"));
    assert_eq!(recording.report()["findings"], Value::Array(Vec::new()));
    let unlink = totals(&recording, "syscall=io_uring:unlinkat");
    assert_eq!((unlink.misses, unlink.failures()), (Some(1), Some(0)));
    let touched: Value =
        serde_json::from_str(&recording.ask(&["report", "--touched", "--format", "json"])).unwrap();
    let expected = recording.stdout.lines().chain(["grown", "log"]).map(|name| dir.join(name));
    assert_eq!(touched["written"], serde_json::to_value(Vec::from_iter(expected)).unwrap());
}

#[test]
fn the_newest_syscalls_are_counted_whether_or_not_the_kernel_has_them() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = dir.record(&[], &workload("fchroot .")).by("path,syscall").on(&dir);
    assert_eq!(rows.with("syscall", "fchroot").errors(), 1);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_offset_has_two_halves() {
    needs!(Root);
    let dir = Scratch::in_memory();
    let recording = dir.record(&[], &workload("pwritev2-32"));
    for name in ["near", "far"] {
        let size = totals(&recording, &format!("name={name}")).figures.file_size;
        assert_eq!(size.0, dir.join(name).metadata().unwrap().len(), "{name}");
    }
}

#[test]
fn a_file_that_is_called_like_a_placeholder_is_an_ordinary_file() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&[], &steps("open [other]; write 1; open [unnamed]; write 2"));
    assert_eq!(written(&recording.by("path"), &dir), "[other]=1 [unnamed]=2");
    let report = recording.report();
    assert_eq!((&report["folded"], &report["lost_detail"]["name"]), (&Value::Null, &0.0.into()));
}

#[test]
fn a_path_that_is_a_link_has_the_calls_through_it_and_nothing_beside_it() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "mkdir -p releases/7; ln -s releases/7 current");
    let calls =
        "open current/a; close; stat current/a; rename current/a current/b; unlink current/b;
        mkdir current/s; rmdir current/s; fail open current/missing RDONLY;
        fail stat current/../x; fail stat releases/7/../x; fail stat currently";
    let rows = dir.record(&["--path", "current"], &steps(calls)).by("name,op");
    let ops = rows.tally("op", |row| row.count).into_iter().map(|(op, n)| format!("{op}={n}"));
    assert_eq!(Vec::from_iter(ops).join(" "), "close=1 create=2 delete=2 open=1 rename=1 stat=1");
    assert_eq!(rows.values("name"), ["a", "b", "missing", "s"]);
}
