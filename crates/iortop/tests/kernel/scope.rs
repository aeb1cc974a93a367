//! Which processes and files are traced.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::cgroup::Cgroups;
use crate::common::{NOBODY, calls, prepare, record_from_pause, written};
use crate::support::{
    Process, Recorder, Scratch, iortop, isolated, isolated_beside, needs, run, shell, steps,
    wait_until, workloads_path,
};

/// What was written below `dir` while an untraced shell ran `script` there.
fn written_during(dir: &Scratch, scope: &[&str], script: &str) -> String {
    let recorder = Recorder::start(scope);
    prepare(dir, script);
    written(&recorder.stop().by("path"), dir)
}

#[test]
fn with_no_scope_it_traces_its_own_pid_namespace_and_nothing_else() {
    needs!(Root);
    // One writer is in the parent namespace, and one in a sibling, where it too is process 1.
    let outsiders = |dir: &Scratch| {
        let mut sibling = Command::new("unshare");
        sibling.args(["--pid", "--fork", "--kill-child"]).arg(workloads_path());
        [("parent", Command::new(workloads_path())), ("sibling", sibling)]
            .map(|(name, mut command)| Process::spawn(command.arg("steady").arg(dir.join(name))))
    };
    isolated_beside(outsiders, |dir| {
        let recorder = Recorder::start(&[]);
        let tracer = recorder.process.pid();
        let script = "open own; write 1; tid; unshare; fork; open nested; write 2; tid; self";
        let tids = run(steps(script).current_dir(dir));
        for file in ["parent", "sibling"].map(|name| dir.join(name)) {
            let changed = || file.metadata().ok()?.modified().ok();
            let before = wait_until("the outsider starts", changed);
            wait_until("the outsider writes", || changed().filter(|now| *now > before));
        }
        let rows = recorder.stop().by("path,pid,tid,ppid");
        assert_eq!(written(&rows, dir), "nested=2 own=1");

        let [own, "1", nested] = Vec::from_iter(tids.lines())[..] else { panic!("{tids}") };
        let who = |name| ["pid", "tid", "ppid"].map(|id| rows.on(dir.join(name)).only().text(id));
        assert_eq!(who("own"), [own, own, "1"]);
        assert_eq!(who("nested"), [nested, nested, own]);
        assert!(rows.with("pid", tracer).is_empty());
    });
}

/// Pauses with a child and a grandchild's thread waiting, beside a stranger. Each then writes to the
/// file of its name, and so do a new child and a new thread of the first.
const FAMILY: &str = "
    mkfifo go
    $W steps 'open go; open waiting; use 0; read 1; open child; write 1' &
    $W steps 'fork; thread; open go; open started; use 0; read 1; open grandchild; write 1' &
    until [ -e waiting ] && [ -e started ]; do sleep 0.01; done
    exec $W steps 'pause; open own; write 1; thread; open thread; write 1; open go; write 2;
                   fork; open new-child; write 1; pause'";

fn family_written(scope: &[&str]) -> String {
    let dir = Scratch::new();
    let mut family = Process::paused(shell(FAMILY).current_dir(&dir));
    let recorder = Recorder::start(&[&["--pid", &family.pid().to_string()], scope].concat());
    prepare(&dir, "$W write stranger 1 1");
    family.resume();
    // The recording ends with the first process, so that has to outlast its children's writes.
    for child in ["child", "grandchild"].map(|name| dir.join(name)) {
        wait_until("the child writes", || child.metadata().ok().filter(|file| file.len() == 1));
    }
    family.finish().succeeded();
    written(&recorder.finish().by("path"), &dir)
}

#[test]
fn pid_follows_threads_and_children_old_and_new() {
    needs!(Root);
    assert_eq!(family_written(&[]), "child=1 grandchild=1 new-child=1 own=1 thread=1");
}

#[test]
fn no_follow_keeps_threads_and_leaves_children_out() {
    needs!(Root);
    assert_eq!(family_written(&["--no-follow"]), "own=1 thread=1");
}

#[test]
fn several_pids_are_traced_until_the_last_has_gone() {
    needs!(Root);
    let dir = Scratch::new();
    let start =
        |name| Process::paused(steps(&format!("pause; open {name}; write 1")).current_dir(&dir));
    let processes = ["a", "b", "c"].map(start);
    let recorder =
        Recorder::start(&["-p", &format!("{},{}", processes[0].pid(), processes[2].pid())]);
    for process in processes {
        process.finish().succeeded();
    }
    assert_eq!(written(&recorder.finish().by("path"), &dir), "a=1 c=1");
}

#[test]
fn tid_takes_one_thread_of_a_process() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "open f; thread; tid; pause; write 1; thread; write 2";
    let mut process = Process::spawn(steps(script).current_dir(&dir));
    let recorder = Recorder::start(&["--tid", &process.line()]);
    process.finish().succeeded();
    assert_eq!(written(&recorder.stop().by("path"), &dir), "f=1");
}

#[test]
fn a_command_is_traced_from_its_exec_and_alone() {
    needs!(Root);
    let dir = Scratch::new();
    let mut recorder = Recorder::around(&dir, &[], &steps("open own; write 1; pause"));
    recorder.process.await_pause();
    prepare(&dir, "$W write stranger 1 1");
    let rows = recorder.finish().by("path,syscall,comm,pid");
    assert_eq!(written(&rows, &dir), "own=1");
    assert_eq!(
        rows.with("syscall", "execve").only().text("path"),
        workloads_path().to_str().unwrap()
    );
    assert_eq!((rows.values("pid").len(), rows.values("comm")), (1, vec!["workloads".into()]));
}

#[test]
fn comm_takes_processes_by_their_whole_name() {
    needs!(Root);
    isolated(|dir| {
        // The kernel keeps 15 bytes of a name.
        let name = "a-rather-long-program";
        symlink(workloads_path(), dir.join(name)).unwrap();
        let script = format!(
            "./{name} steps 'open own; write 1; thread; name worker; open thread; write 1'
             $W steps 'open renamed; write 2; name a-rather-long-p; write 1; name other; write 4'
             $W steps 'name a-rather; open prefix; write 1'
             $W steps 'thread; name a-rather-long-p; open thread-only; write 1'"
        );
        assert_eq!(written_during(dir, &["--comm", name], &script), "own=1 renamed=1 thread=1");
    });
}

#[test]
fn user_takes_a_name_or_a_number() {
    needs!(Root);
    isolated(|dir| {
        let recorders = [["--user", "nobody"], ["-u", "4242"]].map(|scope| Recorder::start(&scope));
        let script = format!(
            "$W steps 'open f; write 1; user {NOBODY}; write 2'; $W steps 'open f; user 4242; write 4'"
        );
        prepare(dir, &script);
        let [by_name, by_number] = recorders.map(|recorder| recorder.stop().by("path,user"));
        assert_eq!([written(&by_name, dir), written(&by_number, dir)], ["f=2", "f=4"]);
        assert_eq!(by_number.values("user"), ["4242"]);
    });
}

#[test]
fn cgroup_takes_what_is_in_it_or_below_it() {
    needs!(Root);
    let dir = Scratch::new();
    let cgroups = Cgroups::of(&dir);
    let (inside, sibling) = (cgroups.enter("in"), cgroups.enter("inn"));
    let by_name = Recorder::start(&["--cgroup", &format!("{}/in", cgroups.name)]);
    let below = cgroups.enter("in/made/later");
    let script = format!(
        "$W steps 'open f; write 1; {inside}; write 2; {below}; write 4; {sibling}; write 8'"
    );
    let by_dir = ["--cgroup", &format!("{}/in", cgroups.dir.display())];
    assert_eq!(written_during(&dir, &by_dir, &script), "f=6");
    assert_eq!(written(&by_name.stop().by("path"), &dir), "f=6");
}

#[test]
fn path_takes_a_directory_through_its_links() {
    needs!(Root);
    let dir = Scratch::new();
    dir.file("source", "12345");
    symlink(dir.dir("data"), dir.join("alias")).unwrap();
    let script =
        "open data/f; write 1; mkdir data/sub; open alias/sub/f; write 2; open database; write 4;
                  fail stat data/missing; fail stat missing; rename data/sub away; use 1; write 8;
                  rename database data/in; use 2; write 16; stat data";
    let rows = dir.record(&["--path", "alias/"], &steps(script)).by("path,op");
    assert_eq!(written(&rows, &dir), "data/f=1 data/in=16 data/sub/f=2");
    assert_eq!(calls(&rows.with("op", "stat"), &dir), "data=1 data/missing=1");
    assert_eq!(rows.count(), rows.below(dir.join("data")).count());
}

#[test]
fn path_takes_a_file_by_a_hard_link_and_after_it_is_replaced() {
    needs!(Root);
    let dir = Scratch::new();
    let log = dir.file("log", "");
    let script = "open log; write 1; link log hard; open hard; write 8; unlink hard;
                  use 0; rename log log.1; write 2; open log; write 4";
    let rows = dir.record(&["--path", log.to_str().unwrap()], &steps(script)).by("path");
    assert_eq!(written(&rows, &dir), "hard=8 log=5");
}

#[test]
fn scopes_combine() {
    needs!(Root);
    let dir = Scratch::new();
    let cgroups = Cgroups::of(&dir);
    let (inside, outside) = (cgroups.enter("in"), cgroups.enter("out"));
    dir.dir("d");
    // Each child but the first fails one condition.
    let child = |cgroup: &str, name, user, file| {
        format!("$W steps '{cgroup}; open {file}; name {name}; user {user}; write 1'\n")
    };
    let script = [
        child(&inside, "wanted", NOBODY, "d/all"),
        child(&outside, "wanted", NOBODY, "d/cgroup"),
        child(&inside, "other", NOBODY, "d/comm"),
        child(&inside, "wanted", 0, "d/user"),
        child(&inside, "wanted", NOBODY, "path"),
    ];
    let cgroup = format!("{}/in", cgroups.name);
    let scope = ["--cgroup", &cgroup, "--comm", "wanted", "--user", "nobody", "--path", "d"];
    let mut recorder =
        Recorder::around(&dir, &scope, &shell(&(script.concat() + "$W steps pause")));
    recorder.process.await_pause();
    prepare(&dir, &child(&inside, "wanted", NOBODY, "d/stranger"));
    assert_eq!(written(&recorder.finish().by("path"), &dir), "d/all=1");
}

const NOT_STORAGE: &str = "pause; tid; open /dev/null; write 1; open /proc/version RDONLY; read 2;
    open /sys/kernel/uevent_seqnum RDONLY; read 1; stat /proc/self/stat; stat /sys/kernel;
    open fifo; write 4; open f; write 8";

#[test]
fn pipes_devices_and_proc_are_left_out() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "mkfifo fifo");
    let rows = record_from_pause(&dir, &[], steps(NOT_STORAGE)).by("path");
    assert_eq!(rows.values("path"), [dir.join("f").to_str().unwrap()]);
}

#[test]
fn all_adds_pipes_devices_and_proc() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "mkfifo fifo");
    let recording = record_from_pause(&dir, &["--all"], steps(NOT_STORAGE));
    let rows = recording.by("path");
    assert_eq!(written(&rows, &dir), "f=8 fifo=4");
    assert_eq!((rows.on("/dev/null").written(), rows.on("/proc/version").read()), (1, 2));
    assert_eq!((rows.below("/sys").count(), rows.on("/proc/self/stat").count()), (3, 1));
    let pipes = rows.filter(|row| row.text("path").starts_with("pipe:["));
    assert_eq!(pipes.written(), recording.stdout.len() as u64);
}

#[test]
fn a_scope_that_does_not_exist_is_an_error_that_names_it() {
    needs!(Root);
    let dir = Scratch::new();
    let me = format!("{},4194303", std::process::id());
    for (flag, value, named) in [
        ("--pid", "4194303", "4194303"),
        ("--pid", &me, "4194303"),
        ("--tid", "4194303", "4194303"),
        ("--user", "no-such-user", "no-such-user"),
        ("--cgroup", "/no-such-cgroup", "no-such-cgroup"),
        ("--container", "no-such-container", "no-such-container"),
        ("--path", "/no-such-path", "no-such-path"),
    ] {
        // Were the scope dropped, `--comm` would still keep this from tracing the machine.
        let mut record = iortop();
        record.args(["record", "-d", "1", "--comm", "no-such-comm", flag, value]).current_dir(&dir);
        let refusal = Process::spawn(&mut record).finish();
        crate::refusals::assert_refused(&refusal, named);
    }
    assert_eq!(std::fs::read_dir(&dir).unwrap().count(), 0);
}
