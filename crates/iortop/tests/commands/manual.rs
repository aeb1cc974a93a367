//! The commands in the README and in `docs/`.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use crate::support::{Process, Scratch, isolated, needs};
use crate::{assert_has, attempt, output, script};

const GUIDE: &str = "docs/guide.md";

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    // The guide has a test of its own.
    let pages = docs.filter(|page| !page.ends_with(GUIDE)).chain([repository().join("README.md")]);
    pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &Path) -> Vec<(String, String)> {
    let text = fs::read_to_string(page).unwrap();
    let inside = text.split("\n```").skip(1).step_by(2);
    let blocks = inside.filter_map(|block| block.split_once('\n'));
    blocks.map(|(language, text)| (language.into(), text.into())).collect()
}

/// What follows `iortop` on each line that runs it, up to a comment or a redirection. A command to trace is
/// replaced by `true`.
fn argument_lists() -> Vec<String> {
    let mut lists = Vec::new();
    for (_, text) in pages().iter().flat_map(|page| blocks(page)).filter(|block| block.0 == "sh") {
        for line in text.replace("\\\n", "").lines() {
            let line = line.trim_start().trim_start_matches("sudo ");
            let Some(mut rest) = line.strip_prefix("iortop ") else { continue };
            for end in [" #", " | ", " > ", " 2> ", " &"] {
                rest = rest.split(end).next().unwrap();
            }
            let rest = format!(" {rest}");
            let harmless = rest.split_once(" -- ").map(|(options, _)| format!("{options} -- true"));
            lists.push(harmless.unwrap_or(rest).trim().to_owned());
        }
    }
    assert!(lists.len() > 20, "{lists:?}");
    lists
}

/// A copy of iortop that runs with no privileges and no terminal, among no files. So it checks all of a
/// command line, and then fails before it has traced or written anything.
struct Powerless(Scratch);

impl Powerless {
    const NOBODY: u32 = 65_534;

    fn new() -> Self {
        let dir = Scratch::new();
        // The build directory may be closed to other users.
        output(&dir, "cp \"$(command -v iortop)\" .");
        Self(dir)
    }

    /// The complaint, if iortop takes the line for wrong usage.
    fn objection(&self, arguments: &str) -> Option<String> {
        let stand_ins = "pidof() { echo 1; }; pgrep() { echo 1; }";
        let mut command = script(&self.0, &format!("{stand_ins}; ./iortop {arguments}"));
        if rustix::process::geteuid().is_root() {
            command.uid(Self::NOBODY).gid(Self::NOBODY);
        }
        let ended = Process::spawn(&mut command).finish();
        (!matches!(ended.status.code(), Some(0 | 1))).then_some(ended.stderr)
    }
}

#[test]
fn every_command_line_is_one_that_iortop_understands() {
    let iortop = Powerless::new();
    for arguments in argument_lists() {
        assert_eq!(iortop.objection(&arguments), None, "iortop {arguments}");
    }
}

#[test]
fn a_wrong_command_line_in_the_manual_would_be_noticed() {
    let iortop = Powerless::new();
    for (arguments, complaint) in [
        ("record --durration 5", "unexpected argument"),
        ("merge a.ior.zst b.ior.zst", "required arguments"),
        ("record -o a.ior.zst --name b", "cannot be used with"),
        ("--top 3 report a.ior.zst", "belongs after `report`"),
        ("export a.ior.zst -o a.png", "names no format"),
        ("--from 10s", "a part of a recording"),
    ] {
        assert_has(&iortop.objection(arguments).expect(arguments), &[complaint]);
    }
}

#[test]
fn those_that_need_no_screen_and_no_particular_machine_run() {
    needs!(Root);
    isolated(|dir| {
        output(dir, "iortop record --stacks -o recording -- $W write-sync f 10 100");
        std::os::unix::fs::symlink(repository().join("assets"), dir.join("assets")).unwrap();
        let particular =
            ["-p", "--pid", "--tid", "--cgroup", "--container", "--path", "-u", "--user"];
        let particular =
            [&particular[..], &["--from", "--to", "--template", "-", "/var/lib/iortop"]].concat();
        for arguments in argument_lists() {
            let mut words: Vec<_> = arguments.split(' ').collect();
            match words[0] {
                _ if words.iter().any(|word| particular.contains(word)) => continue,
                "record" | "trace" if !words.contains(&"--") => words.push("-- true"),
                "record" | "trace" => {}
                "report" | "export" | "merge" | "diff" | "doctor" | "completions" | "man" => {}
                _ => continue,
            }
            for name in words.iter().filter(|word| word.ends_with(".ior.zst")) {
                let file = dir.join(name.replace('*', "any"));
                if !file.exists() {
                    dir.file(file, fs::read(dir.join("recording")).unwrap());
                }
            }
            let ended = attempt(dir, &format!("iortop {} > printed", words.join(" ")));
            assert!(matches!(ended.status.code(), Some(0 | 3)), "{arguments}\n{}", ended.stderr);
        }
    });
}

/// Each `sh` block of the guide runs as it stands, in `/srv/shop`. Figures differ from run to run,
/// so of the output that follows a block, its first path is compared.
#[test]
fn the_investigations_of_the_guide_lead_to_the_files_that_it_shows() {
    needs!(Root, Program("sqlite3"), Program("perl"));
    isolated(|dir| {
        dir.dir("shop");
        rustix::mount::mount_bind(&**dir, "/srv").unwrap();
        let (mut printed, mut compared) = (String::new(), 0);
        for (language, text) in blocks(&repository().join(GUIDE)) {
            if language == "sh" {
                // This is root already, and `sudo` would look for iortop on a `PATH` of its own.
                printed = output("/srv/shop", &format!("set -e; sudo() {{ \"$@\"; }}\n{text}"));
            } else if let Some(path) = text.split_whitespace().find(|it| it.starts_with("/srv/")) {
                assert_has(&printed, &[path.trim_end_matches(',')]);
                compared += 1;
            }
        }
        assert!(compared >= 4);
    });
}
