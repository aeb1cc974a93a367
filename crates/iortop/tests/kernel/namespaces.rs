//! iortop inside namespaces of its own, as it is when it runs in a container.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::cgroup::Cgroups;
use crate::common::{NOBODY, written};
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

#[test]
fn under_another_root_its_own_paths_are_plain_and_the_hosts_are_set_apart() {
    needs!(Root);
    isolated(|dir| {
        // A root with just enough to run iortop, in which the scratch directory is another one.
        let root = dir.dir("root");
        let program = iortop_path();
        let needed =
            ["/usr", "/lib", "/lib64", "/proc", "/sys", "/var/tmp", "/dev/shm"].map(Path::new);
        for part in needed.into_iter().chain(program.parent()).filter(|part| part.exists()) {
            let place = dir.dir(root.join(part.strip_prefix("/").unwrap()));
            rustix::mount::mount_bind_recursive(part, place).unwrap();
        }
        mount("tmpfs", root.join(dir.strip_prefix("/").unwrap()), "");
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
