//! `record`: its command, its files and its summary.

use std::fs;

use rustix::process::Signal;

use crate::support::{Scratch, device_of, isolated, needs, on_slow_disk, wait_until};
use crate::{assert_has, attempt, fails, listing, output, rows, service, started};

#[test]
fn the_summary_gives_the_totals_the_top_file_and_the_next_step() {
    needs!(Root);
    let dir = Scratch::new();
    let ended =
        attempt(&dir, "iortop record -o a.ior.zst --path . -- $W write f 10 100").succeeded();
    let top = format!("most time on {}/f", dir.display());
    assert_has(&ended.stderr, &["iortop: recording\n", "12 calls", "lost 0", &top]);
    assert_has(&ended.stderr, &["saved a.ior.zst", "iortop --replay a.ior.zst"]);
    assert_eq!(ended.stdout, "");
    assert_eq!(listing(&dir), ["a.ior.zst", "f"]);
}

#[test]
fn its_own_writes_are_one_user_of_the_device() {
    needs!(Root);
    on_slow_disk(|dir| {
        // It syncs twice in that time, each time in a new process.
        let json = output(dir, "iortop record -o a -- sleep 5; iortop report a --format json");
        let report: serde_json::Value = json.parse().unwrap();
        let mut devices = report["devices"].as_array().unwrap().iter();
        let device = devices.find(|it| it["device"] == *device_of(dir).0).expect("the disk");
        let users = device["users"].as_array().unwrap().iter();
        let own = Vec::from_iter(users.filter(|user| user["comm"] == "iortop-writer"));
        assert!(own.len() == 1 && own[0]["pid"].is_null(), "{own:?}");
    });
}

#[test]
fn the_command_keeps_its_streams_and_its_arguments() {
    needs!(Root);
    let line = r#"echo in | iortop record -o a -- sh -c 'cat; echo "$0" >&2' --help"#;
    let ended = attempt(Scratch::new(), line).succeeded();
    assert_eq!(ended.stdout, "in\n");
    assert_has(&ended.stderr, &["\n--help\n"]);
}

#[test]
fn the_command_inherits_no_descriptor_and_no_signal_setting_of_iortops() {
    needs!(Root);
    let dir = Scratch::new();
    for probe in ["ls /proc/self/fd", "grep -E 'Sig(Ign|Blk)' /proc/self/status"] {
        for before in ["", "trap '' INT TERM XFSZ;"] {
            let traced = output(&dir, &format!("{before} iortop record -o a -- {probe}"));
            assert_eq!(traced, output(&dir, &format!("{before} {probe}")), "{before}");
        }
    }
}

#[test]
fn the_exit_status_is_the_commands() {
    needs!(Root);
    let dir = Scratch::new();
    fails(&dir, "iortop record -o a -- sh -c 'exit 7'", 7, &["saved a"]);
    fails(&dir, "iortop record -o b -- sh -c 'kill -9 $$'", 128 + 9, &["saved b"]);
    fails(&dir, "iortop trace -- sh -c 'exit 42'", 42, &[]);
}

#[test]
fn a_command_that_cannot_run_is_an_error_and_leaves_no_file() {
    needs!(Root);
    let dir = Scratch::new();
    output(&dir, "echo true > plain; echo '#!/no/such/shell' > orphan; chmod +x orphan");
    for (command, reason) in [
        ("no-such-command", "no such command on PATH"),
        ("./plain", "Permission denied"),
        ("./orphan", "#!"),
        ("/", "Is a directory"),
    ] {
        let words = [&format!("cannot run {command}: "), reason, "try:"];
        fails(&dir, &format!("iortop record -o a -- {command}"), 1, &words);
    }
    assert_eq!(listing(&dir), ["orphan", "plain"]);
}

#[test]
fn the_search_for_the_command_is_not_counted_as_its_own() {
    needs!(Root);
    let dir = Scratch::new();
    output(&dir, "PATH=/nowhere:$PATH iortop record -o a -- true");
    let execs = rows(&dir, "a --by path,syscall").with("syscall", "execve");
    assert_eq!((execs.count(), execs.errors()), (1, 0), "{execs}");
}

#[test]
fn a_scope_that_does_not_exist_runs_nothing_and_leaves_no_file() {
    needs!(Root);
    let dir = Scratch::new();
    for scope in
        ["--pid 2147483647", "--user nobody-at-all", "--cgroup /no/such", "--container none"]
    {
        let name = scope.split(' ').nth(1).unwrap();
        fails(&dir, &format!("iortop record -o a {scope} -- touch ran"), 1, &[name, "try:"]);
    }
    assert_eq!(listing(&dir), [""; 0]);
}

#[test]
fn a_generated_name_has_the_host_the_name_and_the_time() {
    needs!(Root);
    let dir = Scratch::new();
    let now = || jiff::Timestamp::now().strftime("%Y-%m-%d_%H-%M-%S").to_string();
    let before = now();
    output(&dir, "iortop record -- true; iortop record --name nightly -- true");
    let (after, host) = (now(), output(&dir, "uname -n"));
    let names = listing(&dir);
    assert_eq!(names.len(), 2);
    for (file, name) in names.iter().zip(["default", "nightly"]) {
        let time = file.strip_prefix(&format!("{}-{name}-", host.trim())).expect(file);
        let time = time.strip_suffix(".ior.zst").expect(file);
        assert!(*before <= *time && *time <= *after, "{file}");
    }
}

#[test]
fn a_generated_name_never_replaces_a_file() {
    needs!(Root);
    let dir = Scratch::new();
    output(
        &dir,
        r#"iortop record -- sh -c 'for f in *.partial; do echo mine > "${f%.partial}"; done'"#,
    );
    let [numbered, taken] = &listing(&dir)[..] else { panic!("{:?}", listing(&dir)) };
    assert_eq!(fs::read_to_string(dir.join(taken)).unwrap(), "mine\n");
    assert_eq!(rows(&dir, numbered).on(dir.join(taken)).written(), 5);
}

#[test]
fn output_dir_has_all_six_files_of_a_running_service() {
    needs!(Root);
    let dir = Scratch::new();
    let service = service(&dir, "wal");
    let recorder =
        started(&dir, &format!("iortop record -p {} --output-dir new/out", service.pid()));
    await_saved(&dir, "new/out/profile.ior.zst.partial");
    recorder.signal(Signal::INT);
    recorder.finish().succeeded();
    let texts =
        ["by-count.folded", "by-time.folded", "flamegraph.html", "flamegraph.svg", "report.txt"];
    for name in texts {
        assert_has(&fs::read_to_string(dir.join("new/out").join(name)).unwrap(), &["wal"]);
    }
    assert_eq!(listing(dir.join("new/out")).len(), texts.len() + 1);
    assert_eq!(listing(&dir), ["new", "wal"]);
    for (name, metric) in [("by-count", "count"), ("by-time", "time")] {
        let export = format!("iortop export profile.ior.zst --format folded --metric {metric}");
        output(dir.join("new/out"), &format!("{export} | cmp - {name}.folded"));
    }
}

#[test]
fn output_dir_and_o_together_give_both_even_when_nothing_was_counted() {
    needs!(Root);
    let dir = Scratch::new();
    let ended =
        attempt(&dir, "iortop record --comm none -o a --output-dir out -- true").succeeded();
    assert_has(&ended.stderr, &["0 calls", "nothing in the scope"]);
    assert_eq!(listing(dir.join("out")).len(), 6);
    output(&dir, "cmp a out/profile.ior.zst");
}

#[test]
fn a_snapshot_can_go_down_a_pipe() {
    needs!(Root);
    let dir = Scratch::new();
    output(&dir, "iortop record -o - -- $W write f 3 100 | cat > piped");
    assert_eq!(rows(&dir, "piped").on(dir.join("f")).written(), 300);
}

#[test]
fn a_killed_recorder_leaves_a_file_that_opens_and_is_never_overwritten() {
    needs!(Root);
    let dir = Scratch::new();
    let earlier = dir.file("a", "precious");
    let service = service(&dir, "wal");
    let recorder = started(&dir, &format!("iortop record -o a -p {}", service.pid()));
    await_saved(&dir, "a.partial");
    recorder.signal(Signal::KILL);
    recorder.finish();
    assert_eq!(fs::read_to_string(earlier).unwrap(), "precious");
    let opened = attempt(&dir, "iortop export a.partial").succeeded();
    assert_has(&opened.stderr, &["warning: a.partial: "]);

    let again = attempt(&dir, "iortop record -o a -- true").succeeded();
    assert_has(&again.stderr, &["a.partial is left as it is"]);
    assert_eq!(output(&dir, "iortop export a.partial"), opened.stdout);
    assert_eq!(listing(&dir), ["a", "a.partial", "wal"]);
}

#[test]
fn the_partial_file_is_synced_as_it_grows() {
    needs!(Root);
    isolated(|dir| {
        let recorder = started(dir, "iortop record -o a --comm none");
        let mut watcher =
            started(dir, &format!("iortop trace -p {} --filter op=sync", recorder.pid()));
        for _ in 0..2 {
            while !watcher.line().contains("a.partial") {}
        }
    });
}

#[test]
fn no_cmdline_keeps_the_commands_arguments_out_of_the_snapshot() {
    needs!(Root, Program("zstd"));
    let dir = Scratch::new();
    let mentions = |option| {
        output(&dir, &format!("iortop record {option} -o a -- sh -c 'echo > f' hunter2"));
        output(&dir, "zstd -dc a | grep -ac hunter2; true") != "0\n"
    };
    assert!(mentions(""));
    assert!(!mentions("--no-cmdline"));
}

/// Waits until a growing snapshot has the service's writes.
pub fn await_saved(dir: &Scratch, partial: &str) {
    let export = format!("iortop export {partial}");
    wait_until("a second is saved", || attempt(dir, &export).stdout.contains("/wal").then_some(()));
}

#[test]
fn too_low_a_limit_on_open_files_is_named_wherever_it_strikes() {
    needs!(Root);
    let dir = Scratch::new();
    for limit in [5, 8, 11, 14, 20, 32] {
        let line = format!("ulimit -n {limit}; iortop record --output-dir out -- touch ran");
        fails(&dir, &line, 1, &[&format!("limit of {limit} open files"), "try: ulimit -n"]);
        assert_eq!(listing(&dir), [""; 0], "{limit}");
    }
    fails(&dir, "ulimit -n 32; iortop doctor", 1, &["limit of 32 open files", "try: ulimit -n"]);
    // A soft limit is raised for iortop, and stays for the command.
    assert_eq!(output(&dir, "ulimit -Sn 32; iortop record -o a -- sh -c 'ulimit -n'"), "32\n");
}
