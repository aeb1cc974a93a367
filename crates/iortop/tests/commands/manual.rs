//! The commands in the README and in `docs/`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Scratch, isolated, needs};
use crate::{assert_has, attempt, output};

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

/// What follows `iortop` on each line that runs it, up to a comment, a pipe or a command to trace.
fn argument_lists() -> Vec<String> {
    let mut lists = Vec::new();
    for (_, text) in pages().iter().flat_map(|page| blocks(page)).filter(|block| block.0 == "sh") {
        for line in text.replace("\\\n", "").lines() {
            let line = line.trim_start().trim_start_matches("sudo ");
            let Some(mut rest) = line.strip_prefix("iortop ") else { continue };
            for end in [" #", " | ", " > ", " &"] {
                rest = rest.split(end).next().unwrap();
            }
            lists.push(format!(" {rest}").split(" -- ").next().unwrap().trim().to_owned());
        }
    }
    assert!(lists.len() > 20, "{lists:?}");
    lists
}

#[test]
fn every_command_line_is_one_that_iortop_understands() {
    let dir = Scratch::new();
    for arguments in argument_lists() {
        // Everything before `--help` has been checked by the time that it takes effect.
        output(&dir, &format!("iortop {arguments} --help"));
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
        let particular = [&particular[..], &["--from", "--to", "--template", "-"]].concat();
        for arguments in argument_lists() {
            let mut words: Vec<_> = arguments.split(' ').collect();
            match words[0] {
                _ if words.iter().any(|word| particular.contains(word)) => continue,
                "record" | "trace" => words.push("-- true"),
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
