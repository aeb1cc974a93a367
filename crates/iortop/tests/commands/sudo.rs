//! iortop under the real `sudo`, and without privileges.
//!
//! Each test has its own mount namespace, in which its own `passwd`, `group` and `sudoers` cover
//! the machine's.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::PathBuf;

use crate::support::{Finished, Process, Rows, Scratch, isolated, mount, needs};
use crate::{assert_has, listing, output, script};

const ALICE: u32 = 54_321;
const TEAM: u32 = 54_322;

/// A user who may call sudo, and belongs to one further group.
struct Alice {
    home: PathBuf,
    bin: PathBuf,
}

impl Alice {
    fn on(dir: &Scratch) -> Self {
        let (home, bin) = (dir.dir("home"), dir.dir("bin"));
        chown(&home, Some(ALICE), Some(ALICE)).unwrap();
        let account = format!("alice:*:{ALICE}:{ALICE}::{}:/bin/sh", home.display());
        let sudoers = format!(
            "Defaults !pam_acct_mgmt, !pam_session, !pam_setcred, !syslog, !fqdn, !log_allowed\n\
             Defaults secure_path={}:/usr/bin:/bin\nalice ALL=(ALL) NOPASSWD: ALL\n",
            bin.display()
        );
        for (name, content) in [
            ("passwd", format!("root:*:0:0::/root:/bin/sh\n{account}\n")),
            ("group", format!("root:*:0:\nalice:*:{ALICE}:\nteam:*:{TEAM}:alice\n")),
            ("sudoers", sudoers),
        ] {
            rustix::mount::mount_bind(dir.file(name, content), format!("/etc/{name}")).unwrap();
        }
        mount("tmpfs", "/run", "");
        // The build directory may be closed to her.
        output(dir, "cp \"$(command -v iortop)\" bin/");
        Self { home, bin }
    }

    fn attempts(&self, line: &str) -> Finished {
        let become_her = "setpriv --reuid alice --regid alice --init-groups";
        let path = format!("PATH={}:/usr/bin:/bin", self.bin.display());
        let mut command = script(&self.home, &format!("{become_her} env {path} sh -c \"$LINE\""));
        Process::spawn(command.env("LINE", line)).finish()
    }

    #[track_caller]
    fn runs(&self, line: &str) -> String {
        self.attempts(line).succeeded().stdout
    }

    #[track_caller]
    fn fails(&self, line: &str, words: &[&str]) {
        let ended = self.attempts(line);
        assert_eq!(ended.status.code(), Some(1), "{line}\n{}", ended.stderr);
        assert_has(&ended.stderr, words);
    }

    /// The owner, group and mode of a file in her home.
    fn stat(&self, name: &str) -> (u32, u32, u32) {
        let file = self.home.join(name).metadata().unwrap();
        (file.uid(), file.gid(), file.mode() & 0o7777)
    }
}

#[test]
fn what_she_records_under_sudo_she_opens_without() {
    needs!(Root, Program("sudo"), Program("setpriv"));
    isolated(|dir| {
        let alice = Alice::on(dir);
        alice.runs("sudo iortop record -o a.ior.zst --output-dir out -- sh -c 'printf 12345 > f'");
        let rows = Rows::parse(&alice.runs("iortop export a.ior.zst --by path,user"));
        assert_eq!(rows.on(alice.home.join("f")).with("user", "alice").written(), 5);
        assert_eq!(alice.stat("a.ior.zst"), (ALICE, ALICE, 0o600));
        assert_eq!(alice.stat("out"), (ALICE, ALICE, 0o700));
        for name in listing(alice.home.join("out")) {
            assert_eq!(alice.stat(&format!("out/{name}")), (ALICE, ALICE, 0o600), "{name}");
        }
        alice.runs("sudo iortop trace -o t.csv -- stat -c '%u' t.csv.partial | grep -x 54321");
    });
}

#[test]
fn doas_and_pkexec_name_the_caller_as_sudo_does() {
    needs!(Root, Program("sudo"), Program("setpriv"));
    isolated(|dir| {
        let alice = Alice::on(dir);
        // What each leaves in the environment. `run0` leaves what `sudo` does.
        for variable in ["DOAS_USER=alice", &format!("PKEXEC_UID={ALICE}")] {
            let line =
                format!("sudo env -i {variable} {}/iortop record -o a -- id", alice.bin.display());
            assert_eq!(alice.runs(&line), alice.runs("id"));
            assert_eq!(alice.stat("a"), (ALICE, ALICE, 0o600));
            alice.runs("iortop report a && rm a");
        }
    });
}

#[test]
fn after_su_it_says_that_the_file_is_roots() {
    needs!(Root);
    let dir = Scratch::new();
    for command in ["record", "trace"] {
        // A login sets this number, and `su` keeps it.
        let line = format!("printf {ALICE} > /proc/self/loginuid; iortop {command} -o a -- true");
        assert_has(&crate::attempt(&dir, &line).succeeded().stderr, &["it belongs to root"]);
    }
}

#[test]
fn the_command_runs_as_her_with_her_groups_and_her_home() {
    needs!(Root, Program("sudo"), Program("setpriv"));
    isolated(|dir| {
        let alice = Alice::on(dir);
        let identity = "grep -E '^(Uid|Gid|Groups|CapPrm|CapEff):' /proc/self/status";
        assert_eq!(
            alice.runs(&format!("sudo iortop record -o a -- {identity}")),
            alice.runs(identity)
        );
        let variables = alice.runs("sudo iortop record -o a -- printenv HOME USER LOGNAME");
        assert_eq!(variables, format!("{}\nalice\nalice\n", alice.home.display()));
    });
}

#[test]
fn files_are_made_with_her_rights_and_not_with_roots() {
    needs!(Root, Program("sudo"), Program("setpriv"));
    isolated(|dir| {
        let alice = Alice::on(dir);
        let roots = dir.file("roots/file", "precious");
        let sticky = dir.file("sticky/file", "precious");
        fs::set_permissions(dir.join("sticky"), fs::Permissions::from_mode(0o1777)).unwrap();
        output(dir, "mkfifo -m 600 roots/fifo; mkdir -m 770 team; chgrp team team");

        let refused = ["Permission denied", "where alice may write"];
        for place in ["-o ../roots/file", "-o ../roots/fifo", "--output-dir ../roots/new"] {
            alice.fails(&format!("sudo iortop record {place} -- touch ran"), &refused);
        }
        alice.fails("sudo iortop record -o ../sticky/file -- touch ran", &["not permitted"]);
        assert_eq!(listing(&alice.home), [""; 0]);

        alice.runs("ln -s ../roots/file a; ln -s ../roots/file a.partial");
        alice.runs("sudo iortop record -o a -- true; sudo iortop merge a -o ../team/b");
        assert_eq!(alice.stat("../team/b"), (ALICE, ALICE, 0o600));
        for file in [roots, sticky] {
            assert_eq!(fs::read_to_string(file).unwrap(), "precious");
        }
        assert_eq!(listing(dir.join("roots")), ["fifo", "file"]);
    });
}

#[test]
fn without_privileges_tracing_says_to_use_sudo_and_reading_still_works() {
    needs!(Root, Program("sudo"), Program("setpriv"));
    isolated(|dir| {
        let alice = Alice::on(dir);
        for line in ["iortop record -- touch ran", "iortop trace -o t -- touch ran"] {
            let ended = alice.attempts(line);
            assert_eq!(
                (ended.status.code(), ended.stderr.lines().count()),
                (Some(1), 2),
                "{ended:?}"
            );
            assert_has(&ended.stderr, &["CAP_BPF", "try: sudo "]);
        }
        assert_eq!(listing(&alice.home), [""; 0]);

        let doctor = alice.attempts("iortop doctor");
        assert_eq!(doctor.status.code(), Some(1));
        assert_has(&doctor.stdout, &["FAILED", "CAP_BPF", "try: sudo ", "cannot trace"]);

        crate::fixture::shop().save(alice.home.join("shop"));
        assert_has(&alice.runs("iortop report shop"), &["/srv/db/wal"]);
        output(dir, "chmod 600 home/shop");
        alice.fails("iortop report shop", &["cannot read shop: Permission denied"]);
    });
}
