//! The flame graph as a picture.

use std::io::Write;

use super::{ExportError, Job};
use crate::flame::picture::{Picture, label};
use crate::flame::{Flame, colour};

pub(super) fn write(
    out: &mut dyn Write,
    job: &Job<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    let frames: Vec<_> = flame.frames.iter().map(|f| (f.depth(), f.own(job.metric))).collect();
    let picture = Picture {
        title: job.title(),
        remarks: [job.context(), job.notes(flame)].concat(),
        metric: job.metric,
    };
    Ok(picture.draw(out, &frames, |index| {
        let frame = &flame.frames[index];
        (label(frame.label()), colour::of_frame(frame.field(), frame.label()))
    })?)
}
