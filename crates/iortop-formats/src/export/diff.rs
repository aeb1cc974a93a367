//! The differential flame graph.
//!
//! `inferno`'s own has the widths of one run, and so hides what went away, which is what a fix is
//! for. Here each stack is as wide as in the run where it was larger.

use std::io::{BufWriter, Write};

use iortop_profile::{Diff, DiffOptions, Name};

use super::colour::Rgb;
use super::flame::sum_up;
use super::svg::{Picture, label};
use super::{ExportError, list};

/// Draws what grew in red and what shrank in blue. `notes` are those of both runs.
pub fn diff_svg(
    out: impl Write,
    diff: &Diff,
    DiffOptions { metric, rate }: DiffOptions,
    notes: &[String],
) -> Result<(), ExportError> {
    if !metric.is_additive() {
        return Err(ExportError::NotAdditive(metric));
    }
    let known =
        |metric| [&diff.before, &diff.after].iter().all(|run| run.totals.get(metric).is_some());
    if !known(metric) {
        return Err(ExportError::unknown_metric(metric, known));
    }
    let frames = lay_out(diff.stacks().collect());
    let depths = || frames.iter().map(|frame| frame.depth);
    let before = sum_up(depths(), frames.iter().map(|frame| frame.before).collect());
    let after = sum_up(depths(), frames.iter().map(|frame| frame.after).collect());
    let most = before.iter().zip(&after).map(|(old, new)| old.abs_diff(*new)).max().unwrap_or(0);
    let change =
        |old, new| format!("{} → {}", metric.unit().format(old), metric.unit().format(new));

    let total = |weight: fn(&Frame) -> u64| frames.iter().map(weight).fold(0, u64::saturating_add);
    let whole = change(total(|frame| frame.before), total(|frame| frame.after));
    let mut remarks = vec!["blue shrank, red grew; a stack is as wide as its larger run".into()];
    remarks.extend(rate.then(|| "the first run is scaled to the length of the second".into()));
    remarks.extend_from_slice(notes);
    let title = format!("{metric} by {}: {whole}", list(&diff.fields, ", "));

    let widths: Vec<_> = frames.iter().map(|it| (it.depth, it.before.max(it.after))).collect();
    let mut out = BufWriter::new(out);
    // `inferno` colours a frame by its label, so the label carries the figures that decide it.
    Picture { title, remarks, metric }.draw(&mut out, &widths, |index| {
        let (old, new) = (before[index], after[index]);
        (format!("{}  {}", label(&frames[index].name), change(old, new)), colour(old, new, most))
    })?;
    Ok(out.flush()?)
}

/// With its own weight in each run.
struct Frame {
    depth: usize,
    name: Name,
    before: u64,
    after: u64,
}

/// Each frame followed by those below it.
fn lay_out(mut stacks: Vec<(Vec<Name>, u64, u64)>) -> Vec<Frame> {
    for (stack, ..) in stacks.iter_mut().filter(|(stack, ..)| stack.is_empty()) {
        stack.push(super::flame::NO_FRAMES.into());
    }
    stacks.sort_unstable();
    let (mut frames, mut previous) = (Vec::<Frame>::new(), Vec::new());
    for (stack, before, after) in stacks {
        let shared = stack.iter().zip(&previous).take_while(|(a, b)| a == b).count();
        let new = stack.iter().cloned().enumerate().skip(shared);
        frames.extend(new.map(|(depth, name)| Frame { depth, name, before: 0, after: 0 }));
        if let Some(last) = frames.last_mut() {
            last.before = last.before.saturating_add(before);
            last.after = last.after.saturating_add(after);
        }
        previous = stack;
    }
    frames
}

/// The deeper, the nearer the change is to the largest of the graph.
fn colour(before: u64, after: u64, most: u64) -> Rgb {
    let strength = (before.abs_diff(after) as f64 / most.max(1) as f64).sqrt();
    let pale = (232.0 - 112.0 * strength) as u8;
    match after.cmp(&before) {
        std::cmp::Ordering::Greater => [255, pale, pale],
        std::cmp::Ordering::Less => [pale, pale.saturating_add((30.0 * strength) as u8), 255],
        std::cmp::Ordering::Equal => [pale; 3],
    }
}
