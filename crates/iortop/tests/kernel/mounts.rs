//! Paths through mounts, and under other roots.

use std::os::unix::fs::symlink;

use crate::common::{calls, overlay, summary, written};
use crate::support::{Rows, isolated, mount, needs, shell, steps};

#[test]
fn relative_names_give_one_path_through_the_mount() {
    needs!(Root);
    isolated(|dir| {
        mount("tmpfs", dir.join("memory"), "");
        rustix::mount::mount_bind(dir.dir("deep/source"), dir.dir("bound")).unwrap();
        let mut script = String::new();
        for top in ["memory", "bound"] {
            symlink("f", dir.dir(format!("{top}/x")).join("link")).unwrap();
            script += &format!(
                "cd {}/{top}/x; open f; write 1; stat f; open ../x/f; write 2; stat ../x/f;
                 open link; write 4; stat link; stat ../../{top}/x/f;
                 at ..; open x/f; write 8; stat x/f; fstat;",
                dir.display()
            );
        }
        let rows = dir.record(&[], &steps(&script)).by("path,syscall,op,mount,fstype");
        assert_eq!(written(&rows, dir), "bound/x/f=15 memory/x/f=15");
        assert_eq!(
            calls(&rows.with("syscall", "openat"), dir),
            "bound=1 bound/x/f=4 memory=1 memory/x/f=4"
        );
        assert_eq!(
            calls(&rows.with("op", "stat"), dir),
            "bound/x/f=5 bound/x/link=1 memory/x/f=5 memory/x/link=1"
        );
        let writes = rows.with("op", "write");
        for top in ["memory", "bound"].map(|top| dir.join(top)) {
            assert_eq!(writes.below(&top).values("mount"), [top.to_str().unwrap()]);
        }
        assert_eq!(writes.below(dir.join("memory")).values("fstype"), ["tmpfs"]);
    });
}

#[test]
fn one_file_has_the_path_of_each_mount_that_it_is_opened_through() {
    needs!(Root);
    isolated(|dir| {
        // A mount cannot be moved out of a shared one, and this one is private.
        mount("tmpfs", dir.join("t"), "");
        let script =
            "cd t; mkdir a; mkdir b; mkdir c; open a/f; write 1; bind a b; open b/f; write 2;
                      move b c; write 4; open single; bind a/f single; open single; write 8;
                      mkdir p; mkdir p/q; bind a p/q; open p/q/f; write 16; rename p r; write 32;
                      mkdir over; bind over a; open a/g; write 64";
        let rows = dir.record(&[], &steps(script)).by("path");
        assert_eq!(
            written(&rows, dir.join("t")),
            "a/f=1 a/g=64 b/f=2 c/f=4 p/q/f=16 r/q/f=32 single=8"
        );
    });
}

#[test]
fn a_file_on_a_detached_mount_is_not_taken_for_one_under_the_root() {
    needs!(Root);
    isolated(|dir| {
        mount("tmpfs", dir.join("t"), "");
        let script = "mkdir t/etc; open t/etc/passwd; write 1; detach t; write 2";
        let rows = dir.record(&[], &steps(script)).by("path");
        assert_eq!(rows.filter(|row| row.text("path").ends_with("/etc/passwd")).written(), 3);
        assert_eq!(rows.on("/etc/passwd").written(), 0);
    });
}

#[test]
fn an_overlay_file_is_counted_once_under_its_merged_path() {
    needs!(Root);
    isolated(|dir| {
        dir.file("merged.lower/d/f", [0; 100]);
        overlay(dir, "merged");
        // The second open copies the file up, which is no read or write of the caller's.
        let script =
            "open merged/d/f RDONLY; read 60; open merged/d/f WRONLY|APPEND; write 5; fsync;
                      use 0; read 4096";
        let rows = dir.record(&[], &steps(script)).by("path,fstype");
        assert_eq!(calls(&rows, dir), "merged/d/f=6");
        assert_eq!(summary(&rows, dir, |row| row.read_bytes), "merged/d/f=105");
        assert_eq!(written(&rows, dir), "merged/d/f=5");
        assert_eq!(rows.below(dir).values("fstype"), ["overlay"]);
    });
}

/// The `[root:ID]` under which exactly these bytes were written to `/data/f`.
#[track_caller]
fn root_of(rows: &Rows, bytes: u64) -> String {
    let path = rows.filter(|row| row.write_bytes == Some(bytes)).only().text("path");
    let root = path.strip_suffix("/data/f").filter(|root| root.starts_with("[root:"));
    root.unwrap_or_else(|| panic!("{path} is not /data/f under another root")).to_owned()
}

#[test]
fn equal_paths_under_different_roots_stay_apart() {
    needs!(Root);
    isolated(|dir| {
        for root in ["one", "two", "three.lower", "four.lower"] {
            dir.dir(format!("{root}/data"));
        }
        overlay(dir, "three");
        overlay(dir, "four");
        let script = "
            $W steps 'chroot one; open /data/f; write 1; cd data; fail stat ../../../missing'
            $W steps 'chroot two; open data/f; write 2'
            $W steps 'unshare; fork; pivot three; open /data/f; write 4'
            $W steps 'unshare; fork; pivot four; open /data/f; write 8'
            $W steps 'chroot one; open /data/f; write 16'";
        let rows = dir.record(&[], &shell(script)).by("path");
        let roots = [17, 2, 4, 8].map(|bytes| root_of(&rows, bytes));
        assert_eq!(rows.on(format!("{}/missing", roots[0])).errors(), 1);
    });
}

#[test]
fn a_private_mount_namespace_with_the_same_root_keeps_plain_paths() {
    needs!(Root);
    isolated(|dir| {
        let rows = dir.record(&[], &steps("unshare; fork; open f; write 3")).by("path");
        assert_eq!(written(&rows, dir), "f=3");
    });
}

#[test]
fn a_file_left_open_outside_a_new_root_is_not_placed_inside_it() {
    needs!(Root);
    isolated(|dir| {
        dir.dir("jail");
        let rows = dir.record(&[], &steps("open log; write 1; chroot jail; write 2")).by("path");
        assert_eq!(written(&rows, dir), "log=3");
    });
}

#[test]
fn files_with_one_path_in_private_mounts_are_apart_by_hostpath() {
    needs!(Root);
    isolated(|dir| {
        let [tmp, ..] = ["tmp", "a", "b"].map(|name| dir.dir(name));
        let script = "
            $W steps 'unshare; bind a tmp; open tmp/f; write 1; stat tmp/f'
            $W steps 'unshare; bind b tmp; open tmp/f; write 2; stat tmp/f; stat tmp/f'
            unshare -m sh -c 'mount -t tmpfs none tmp; $W steps \"open tmp/f; write 4\"'
            $W steps 'open tmp/f; write 8'";
        let recording = dir.record(&[], &shell(script));
        let rows = recording.by("path,hostpath,op").on(tmp.join("f"));
        let on_host = |name: &str| rows.with("hostpath", dir.join(name).to_str().unwrap());
        let figures = |name| (on_host(name).written(), on_host(name).with("op", "stat").count());
        assert_eq!(["a/f", "b/f", "tmp/f"].map(figures), [(1, 1), (2, 2), (8, 0)]);
        assert_eq!(rows.with("hostpath", "").written(), 4);

        let filter = format!("hostpath={} op=write", dir.join("b").display());
        let kept = recording.ask(&["export", "--format", "jsonl", "--filter", &filter]);
        assert_eq!(Rows::parse(&kept).written(), 2);
        assert_eq!(dir.record(&["--path", "tmp"], &shell(script)).by("path").written(), 8);
    });
}
