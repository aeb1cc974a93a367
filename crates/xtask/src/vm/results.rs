//! What the guests' tests found, and the table of it that `--full` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::guest::Guest;

/// How one guest's job went.
pub struct Outcome {
    pub guest: Guest,
    pub release: String,
    pub took: Duration,
    pub cpu: Duration,
    pub status: Result<()>,
    pub tests: Tests,
}

#[derive(Default)]
pub struct Tests {
    passed: u32,
    failed: u32,
    /// A cell of the table for each kind of storage and of I/O.
    figures: BTreeMap<(String, String), String>,
}

impl Tests {
    /// Takes note of a line of a guest's output. Returns whether it is one for people to read.
    pub fn read(&mut self, line: &str) -> bool {
        // `tests/kernel/device.rs` writes these.
        if let ["measured", storage, what, found, device] = Vec::from_iter(line.split('|'))[..] {
            let cell = match (found.parse::<f64>(), device.parse::<f64>()) {
                (Ok(found), Ok(device)) => format!("{:.0} %", 100.0 * found / device),
                _ => found.to_owned(),
            };
            self.figures.insert((storage.to_owned(), what.to_owned()), cell);
            return false;
        }
        // A failed test quotes the summary of its own child, but indented.
        if let Some(summary) = line.strip_prefix("test result: ") {
            let before = |word| {
                let number = summary.split_once(word)?.0.rsplit(' ').next()?;
                number.parse::<u32>().ok()
            };
            self.passed += before(" passed;").unwrap_or_default();
            self.failed += before(" failed;").unwrap_or_default();
        }
        true
    }

    pub fn count(&self) -> u32 {
        self.passed + self.failed
    }
}

/// Two tables in Markdown: the guests, and iortop's disk bytes as a share of the devices' counters.
pub fn tables(outcomes: &[Outcome]) -> String {
    let heading = ["guest", "Linux", "CPUs", "tests passed", "result", "seconds"];
    let mut guests = vec![Vec::from(heading.map(String::from))];
    guests.extend(outcomes.iter().map(
        |Outcome { guest, release, took, status, tests, .. }| {
            vec![
                guest.to_string(),
                release.clone(),
                guest.cpus().to_string(),
                format!("{} of {}", tests.passed, tests.count()),
                if status.is_ok() { "ok" } else { "FAILED" }.into(),
                took.as_secs().to_string(),
            ]
        },
    ));

    let measuring = Vec::from_iter(outcomes.iter().filter(|it| !it.tests.figures.is_empty()));
    let mut storage = vec![vec!["storage".into(), "iortop / device".into()]];
    storage[0].extend(measuring.iter().map(|outcome| outcome.guest.to_string()));
    for key in BTreeSet::from_iter(measuring.iter().flat_map(|it| it.tests.figures.keys())) {
        let cells = measuring.iter().map(|it| it.tests.figures.get(key).cloned());
        let names = [key.0.clone(), key.1.clone()];
        storage.push(names.into_iter().chain(cells.map(Option::unwrap_or_default)).collect());
    }
    format!("{}\n{}", markdown(guests), markdown(storage))
}

/// The first row is the heading.
fn markdown(mut rows: Vec<Vec<String>>) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or_default();
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.chain(["|\n".into()]).collect::<String>()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_give_each_guests_tests_and_its_share_of_the_devices_bytes() {
        let outcome = |guest: Guest, status, output: &str| {
            let mut tests = Tests::default();
            output.lines().for_each(|line| _ = tests.read(line));
            let took = Duration::from_secs(9);
            Outcome { guest, release: "x".into(), took, cpu: took, status, tests }
        };
        let passing = "test result: ok. 3 passed; 0 failed; 0 ignored\n\
                       test result: ok. 2 passed; 0 failed; 0 ignored\n\
                       measured|btrfs|writes|97|100\nmeasured|NFS|reads|unknown|100";
        let failing = "test result: FAILED. 1 passed; 1 failed; 0 ignored\n\
                       measured|btrfs|writes|0|100";
        let outcomes = [
            outcome(Guest::USUAL[0], Ok(()), passing),
            outcome(Guest::USUAL[2], Err(anyhow::anyhow!("status 1")), failing),
        ];
        let expected = "\
| guest | Linux | CPUs | tests passed | result | seconds |
| ----- | ----- | ---- | ------------ | ------ | ------- |
| 6.12  | x     | 2    | 5 of 5       | ok     | 9       |
| 6.1   | x     | 2    | 1 of 2       | FAILED | 9       |

| storage | iortop / device | 6.12    | 6.1 |
| ------- | --------------- | ------- | --- |
| NFS     | reads           | unknown |     |
| btrfs   | writes          | 97 %    | 0 % |
";
        assert_eq!(tables(&outcomes), expected);
    }
}
