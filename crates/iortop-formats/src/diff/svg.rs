//! The differential flame graph.
//!
//! `inferno`'s own has the widths of one run, and so hides what went away, which is what a fix is
//! for. Here each stack is as wide as in the run where it was larger.

use std::io::{BufWriter, Write};

use iortop_profile::diff::{Diff, DiffOptions, Side};
use iortop_profile::{Name, Nanos};

use super::gather::Comparison;
use crate::export::ExportError;
use crate::flame::colour::Rgb;
use crate::flame::picture::{NARROWEST, Picture, label};
use crate::flame::{NO_FRAMES, sum_up};
use crate::text::list;

impl Comparison {
    /// Draws what grew in red and what shrank in blue. `notes` are those of both runs; the
    /// comparison's own follow them.
    pub fn write_svg(&self, out: impl Write, notes: &[String]) -> Result<(), ExportError> {
        write(out, &self.diff, self.options, notes)
    }
}

pub fn write(
    out: impl Write,
    diff: &Diff,
    options @ DiffOptions { metric, rate, .. }: DiffOptions,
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
    let frames = lay_out(diff);
    let depths = || frames.iter().map(|frame| frame.depth);
    let before = sum_up(depths(), frames.iter().map(|frame| frame.own.before).collect());
    let after = sum_up(depths(), frames.iter().map(|frame| frame.own.after).collect());
    let most = before.iter().zip(&after).map(|(old, new)| old.abs_diff(*new)).max().unwrap_or(0);
    let change =
        |old, new| format!("{} → {}", metric.unit().format(old), metric.unit().format(new));

    let length = diff.after.elapsed.filter(|_| rate).map_or(1.0, Nanos::seconds);
    let total =
        |run: &Side| (run.figure(&run.totals, options).unwrap_or(0.0) * length).round() as u64;
    let gained = |is_after: bool| {
        let own = |it: &Weights| if is_after { it.after } else { it.before };
        frames.iter().map(|frame| own(&frame.own)).fold(0, u64::saturating_add)
    };
    // Only what grew has a frame.
    let whole = match metric.is_signed() {
        true => change(gained(false), gained(true)),
        false => change(total(&diff.before), total(&diff.after)),
    };
    let mut remarks = vec!["blue shrank, red grew; a stack is as wide as its larger run".into()];
    remarks.extend(rate.then(|| "the first run is scaled to the length of the second".into()));
    remarks.extend(notes.iter().chain(diff.notes()).cloned());
    let title = format!("{} by {}: {whole}", metric.label(), list(&diff.fields, ", "));

    let widths: Vec<_> = frames.iter().map(|frame| (frame.depth, frame.own.width)).collect();
    let mut out = BufWriter::new(out);
    // `inferno` colours a frame by its label, so the label carries the figures that decide it.
    Picture { title, remarks, metric }.draw(&mut out, &widths, |index| {
        let (old, new) = (before[index], after[index]);
        (format!("{}  {}", label(&frames[index].name), change(old, new)), colour(old, new, most))
    })?;
    Ok(out.flush()?)
}

#[derive(Clone, Copy, Default)]
struct Weights {
    before: u64,
    after: u64,
    /// The sum of the larger run of each stack.
    width: u64,
}

impl Weights {
    fn add(&mut self, more: Self) {
        self.before = self.before.saturating_add(more.before);
        self.after = self.after.saturating_add(more.after);
        self.width = self.width.saturating_add(more.width);
    }
}

struct DiffFrame {
    depth: usize,
    name: Name,
    own: Weights,
}

/// Each frame followed by those below it. One that is too narrow to be drawn is left to the frame
/// above as soon as it is complete, so a million stacks take no more memory than their picture.
fn lay_out(diff: &Diff) -> Vec<DiffFrame> {
    let widths = diff.stacks().map(|(_, before, after)| before.max(after));
    let least = widths.fold(0, u64::saturating_add) / NARROWEST;
    // The frames of the last stack: where each is, and its weight with those below it.
    let (mut frames, mut open) = (Vec::<DiffFrame>::new(), Vec::<(usize, Weights)>::new());
    let mut stray = Weights::default();
    let mut close = |frames: &mut Vec<DiffFrame>, open: &mut Vec<(usize, Weights)>, depth| {
        while open.len() > depth
            && let Some((at, all)) = open.pop()
        {
            if all.width < least {
                frames.truncate(at);
                open.last().map_or(&mut stray, |&(above, _)| &mut frames[above].own).add(all);
            }
            open.last_mut().into_iter().for_each(|(_, above)| above.add(all));
        }
    };
    for (mut stack, before, after) in diff.sorted_stacks() {
        if stack.is_empty() {
            stack.push(NO_FRAMES.into());
        }
        let shared = stack.iter().zip(&open).take_while(|(name, it)| **name == frames[it.0].name);
        let shared = shared.count();
        close(&mut frames, &mut open, shared);
        for (depth, name) in stack.into_iter().enumerate().skip(shared) {
            open.push((frames.len(), Weights::default()));
            frames.push(DiffFrame { depth, name, own: Weights::default() });
        }
        if let Some((at, all)) = open.last_mut() {
            let weights = Weights { before, after, width: before.max(after) };
            all.add(weights);
            frames[*at].own.add(weights);
        }
    }
    close(&mut frames, &mut open, 0);
    frames.push(DiffFrame { depth: 0, name: Name::default(), own: stray });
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
