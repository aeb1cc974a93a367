//! `--stacks` on real Java, Node and Python, with the recipes of `docs/stacks.md`.
//!
//! In each of `scripts/`, `outer` calls `middle`, which calls `inner`, which syncs the file `data`.

mod java;
mod node;
mod python;
mod script;
#[path = "../support/mod.rs"]
mod support;

use support::Recording;

/// Asserts that one stack is whole, and has frames with these texts in this order.
#[track_caller]
fn assert_chain(stacks: &[String], chain: &[&str]) {
    let has_chain = |stack: &String| {
        let mut frames = stack.split(';');
        chain.iter().all(|function| frames.any(|frame| frame.contains(function)))
            && !stack.contains("[truncated]")
            && !stack.contains("[unknown]")
    };
    assert!(stacks.iter().any(has_chain), "no {chain:?} in {stacks:#?}");
}

/// The notes that say how to get names for stacks.
fn hints(recording: &Recording) -> Vec<String> {
    let report = recording.report();
    let notes = report["notes"].as_array().expect("a list of notes").iter();
    let texts = notes.filter_map(|note| note.as_str().map(str::to_owned));
    texts.filter(|note| note.contains("missing from stacks")).collect()
}

#[track_caller]
fn assert_no_hint(recording: &Recording) {
    assert_eq!(hints(recording), Vec::<String>::new());
}

/// Asserts that there is just one hint, and that it has all of `advice`.
#[track_caller]
fn assert_hint(recording: &Recording, advice: &[&str]) {
    let hints = hints(recording);
    let is_right = matches!(&hints[..], [hint] if advice.iter().all(|it| hint.contains(it)));
    assert!(is_right, "not one hint with {advice:?}: {hints:#?}");
}
