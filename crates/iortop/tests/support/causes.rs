//! Asking a recording why its calls were slow.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde_json::Value;

use super::pty::Pty;
use super::{Recording, iortop, unwrapped};

/// Names a file to which each first screen is added, for a look at them.
const SCREENS: &str = "IORTOP_TEST_SCREENS";

impl Recording {
    /// Asserts that most of the time on `file` went to `cause`, and [`Self::assert_explained`].
    #[track_caller]
    pub fn assert_cause(&self, file: impl AsRef<Path>, cause: &str) {
        self.assert_explained();
        let times = self.by("path,cause").on(file).tally("cause", |row| row.time_ns);
        let main = times.iter().max_by_key(|(_, time)| **time).map(|(cause, _)| cause.as_str());
        assert_eq!(main, Some(cause), "{times:?}\n{}", self.ask(&["report"]));
    }

    /// Asserts that all time has a cause, and at most 5 % of it `other`; and [`Self::assert_parts_add_up`].
    #[track_caller]
    pub fn assert_explained(&self) {
        self.assert_parts_add_up();
        let rows = self.by("cause,wchan");
        let (times, all) = (rows.tally("cause", |row| row.time_ns), rows.sum(|row| row.time_ns));
        assert!(!times.contains_key(""), "{times:?}");
        let other = rows.with("cause", "other").tally("wchan", |row| row.time_ns);
        assert!(other.values().sum::<u64>() <= all / 20, "{other:?} of {times:?}");
    }

    /// A call's latency is kept whole, as a maximum, and its time in parts. So a row of one call has both.
    #[track_caller]
    pub fn assert_parts_add_up(&self) {
        let single = self.by("path,syscall,tid").filter(|row| row.count == Some(1));
        assert!(!single.is_empty());
        let wrong = single.filter(|row| row.time_ns != row.max_ns);
        assert!(wrong.is_empty(), "{wrong:?}");
    }

    /// In alphabetical order. The report's own is by cost, which two findings can nearly share.
    pub fn finding_ids(&self) -> Vec<String> {
        let report = self.report();
        let findings = report["findings"].as_array().unwrap().iter();
        let mut ids = Vec::from_iter(findings.map(|it| it["id"].as_str().unwrap().to_owned()));
        ids.sort();
        ids
    }

    /// The finding with this id, whose message must have all these parts.
    #[track_caller]
    pub fn finding(&self, id: &str, parts: &[&str]) -> Value {
        let is_it = |finding: &&Value| {
            let message = finding["message"].as_str().unwrap();
            finding["id"] == id && parts.iter().all(|part| message.contains(part))
        };
        let found = self.report()["findings"].as_array().unwrap().iter().find(is_it).cloned();
        found.unwrap_or_else(|| panic!("no {id} with {parts:?}:\n{}", self.ask(&["report"])))
    }

    /// Asserts that with no key pressed, a screen of 80×24 has all these parts, wrapped or not.
    #[track_caller]
    pub fn assert_first_screen(&self, parts: &[&str]) {
        let mut screen = Pty::spawn(iortop().arg("--replay").arg(&self.file), 80, 24);
        screen.sees("WHY").until(&format!("it has {parts:?}"), |screen| {
            let words = unwrapped(&Vec::from_iter(screen.rows(0, u16::MAX)).join(" "));
            parts.iter().all(|part| words.contains(part))
        });
        if let Some(screens) = std::env::var_os(SCREENS) {
            let (test, lines) = (std::thread::current(), screen.lines().join("\n"));
            let mut file = File::options().append(true).create(true).open(screens).unwrap();
            file.write_all(format!("{}\n{lines}\n", test.name().unwrap()).as_bytes()).unwrap();
        }
    }
}
