//! iortop inside namespaces of its own, as it is when it runs in a container.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::cgroup::Cgroups;
use crate::common::{NOBODY, prepare, written};
use crate::containers::{docker, id, start, with_volume, without_runtimes};
use crate::support::{
    Process, Recorder, Scratch, iortop_path, isolated, mount, needs, shell, steps,
};

#[test]
fn in_a_time_namespace_calls_still_fall_inside_the_recording() {
    needs!(Root);
    let dir = Scratch::new();
    let target = Process::paused(steps("open f; pause; write 1").current_dir(&dir));
    let mut iortop = Command::new("unshare");
    iortop
        .args(["--time", "--boottime", "86400", "--monotonic", "3600", "--kill-child"])
        .arg(iortop_path());
    let began = Instant::now();
    let recorder = Recorder::launch(iortop, &["--pid", &target.pid().to_string()], &[]);
    target.finish().succeeded();
    let recording = recorder.finish();
    let most = began.elapsed().as_nanos() as u64;
    assert_eq!(written(&recording.by("path"), &dir), "f=1");
    assert!(recording.report()["duration_ns"].as_u64().unwrap() <= most);
}

/// A root with just enough to run iortop, in which the scratch directory is another one.
fn image(dir: &Scratch) -> PathBuf {
    let (root, program) = (dir.join("root"), iortop_path());
    mount("tmpfs", &root, "");
    let needed = ["/usr", "/lib", "/lib64", "/proc", "/sys", "/var/tmp", "/dev/shm"].map(Path::new);
    for part in needed.into_iter().chain(program.parent()).filter(|part| part.exists()) {
        let place = dir.dir(root.join(part.strip_prefix("/").unwrap()));
        rustix::mount::mount_bind_recursive(part, place).unwrap();
    }
    mount("tmpfs", root.join(dir.strip_prefix("/").unwrap()), "");
    root
}

/// iortop in a container on `root`, in a cgroup of its own. `flags` are for `unshare`, and
/// `wrapper` goes before iortop.
fn contained(root: &Path, cgroups: &Cgroups, flags: &str, wrapper: &str) -> Command {
    cgroups.enter("own");
    let (own, root, program) = (cgroups.dir.join("own"), root.display(), iortop_path());
    shell(&format!(
        "echo 0 >{}/cgroup.procs
         container=test exec unshare --mount --cgroup --uts --root {root} {flags} {wrapper} {} \"$0\" \"$@\"",
        own.display(),
        program.display(),
    ))
}

#[test]
fn in_a_container_with_the_hosts_pids_it_gives_the_hosts_names_and_paths() {
    needs!(Root);
    isolated(|dir| {
        without_runtimes();
        let (cgroups, volume) = (Cgroups::of(dir), dir.dir("volume"));
        let cgroup = docker(&id(dir, 1), "db");
        let db = with_volume(&start(dir, "db", &cgroups, &cgroup), &volume);
        let db = Process::paused(&mut steps(&format!("{db}; pause; open /data/f; write 1")));
        let root = image(dir);
        let link = dir.join("link");
        std::os::unix::fs::symlink(&volume, &link).unwrap();
        let scopes = [["--path", link.to_str().unwrap()], ["--container", "db"]];
        let [by_path, by_name] =
            scopes.map(|scope| Recorder::launch(contained(&root, &cgroups, "", ""), &scope, &[]));
        db.finish().succeeded();
        let unit = cgroups.enter("cron.service");
        prepare(dir, &format!("$W steps '{unit}; open volume/f; user {NOBODY}; write 2'"));

        let fields = ["path", "hostpath", "container", "cgroup", "user"];
        let writes = |recorder: Recorder| {
            let rows = recorder.stop().by(&format!("{},op", fields.join(","))).with("op", "write");
            let each = rows.values("path").into_iter().map(|path| rows.on(path));
            Vec::from_iter(each.map(|row| fields.map(|it| row.only().text(it)).join(" ")))
        };
        let (file, top) = (volume.join("f").display().to_string(), &cgroups.name);
        let of_db = format!("[db]/data/f {file} db {top}/{cgroup} root");
        let of_unit = format!("{file} {file} cron.service {top}/cron.service nobody");
        assert_eq!(writes(by_path), [&*of_unit, &of_db]);
        assert_eq!(writes(by_name), [of_db]);
    });
}

#[test]
fn in_a_container_each_flag_that_is_missing_is_named() {
    needs!(Root, Program("setpriv"));
    isolated(|dir| {
        let (root, cgroups) = (image(dir), Cgroups::of(dir));
        let said = |flags, wrapper, words: &[&str]| {
            let finished =
                Process::spawn(contained(&root, &cgroups, flags, wrapper).args(words)).finish();
            (finished.status.success(), finished.stdout + &finished.stderr)
        };
        let (own_pids, trace) = ("--pid --fork --mount-proc", ["trace", "-d", "1ms"]);
        for words in [&["doctor"][..], &trace] {
            let (works, text) = said(own_pids, "setpriv --bounding-set -all", words);
            assert!(!works && text.contains("--privileged --pid=host"), "{text}");
        }
        let (works, text) = said(own_pids, "", &trace);
        assert!(works && text.contains("--pid=host") && !text.contains("--privileged"), "{text}");
        let (works, text) = said("", "setpriv --bounding-set -all,+bpf,+perfmon", &trace);
        assert!(works && text.contains("host's files") && text.contains("--privileged"), "{text}");
    });
}

#[test]
fn under_another_root_its_own_paths_are_plain_and_the_hosts_are_set_apart() {
    needs!(Root);
    isolated(|dir| {
        let (root, program) = (image(dir), iortop_path());
        let (root, file) = (root.display(), dir.join("f"));
        let script =
            format!("open {0}; pause; write 1; chroot {root}; open {0}; write 2", file.display());
        let target = Process::paused(&mut steps(&script));
        let iortop = shell(&format!("exec chroot {root} {} \"$0\" \"$@\"", program.display()));
        let recorder = Recorder::launch(iortop, &["--pid", &target.pid().to_string()], &[]);
        target.finish().succeeded();
        let rows = recorder.finish().by("path");
        assert_eq!((rows.on(&file).written(), rows.written()), (2, 3));
    });
}

#[test]
fn in_a_cgroup_namespace_cgroups_are_named_as_it_sees_them() {
    needs!(Root);
    isolated(|dir| {
        let cgroups = Cgroups::of(dir);
        let script = format!("{}; open f; pause; write 1", cgroups.enter("box/app"));
        let target = Process::paused(steps(&script).current_dir(dir));
        // As a runtime does it: the hierarchy is mounted again, from the namespace's top.
        let hierarchy = cgroups.dir.parent().unwrap().display();
        let iortop = shell(&format!(
            "echo 0 >{}/box/cgroup.procs; exec unshare --cgroup --mount sh -c \
             'umount {hierarchy} && mount -t cgroup2 none {hierarchy} && exec {} \"$0\" \"$@\"' \"$0\" \"$@\"",
            cgroups.dir.display(),
            iortop_path().display(),
        ));
        let recorder = Recorder::launch(iortop, &["--cgroup", "/app"], &[]);
        target.finish().succeeded();
        assert_eq!(recorder.stop().by("path,cgroup").on(dir.join("f")).values("cgroup"), ["/app"]);
    });
}

#[test]
fn root_of_a_user_namespace_is_the_user_that_it_maps_to() {
    needs!(Root, Program("setpriv"));
    let dir = Scratch::new();
    let script = format!(
        "setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups unshare --map-root-user sh -c 'echo 12' >f"
    );
    let rows = dir.record(&[], &shell(&script)).by("path,op,user").on(dir.join("f"));
    assert_eq!(rows.with("op", "write").values("user"), ["nobody"]);
}
