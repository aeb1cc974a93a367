//! A frame's colour: its hue tells the kind of frame or operation, and its name picks the shade.

use iortop_profile::Op;
use iortop_profile::model::{Cause, Field, Subject};
use twox_hash::XxHash3_128;

pub type Rgb = [u8; 3];

pub const ROOT: Rgb = [203, 208, 216];

/// Every colour is light enough for black text.
pub fn of_frame(field: Option<Field>, label: &[u8]) -> Rgb {
    let Some(field) = field else { return ROOT };
    if field == Field::Cause {
        return of_cause(Cause::ALL.iter().copied().find(|cause| cause.name().as_bytes() == label));
    }
    let base = match field.subject() {
        Subject::File => [240, 214, 140],
        Subject::Caller => [150, 190, 236],
        Subject::Code => [246, 176, 118],
        // What tells of the call itself has the colour of its operation, or else is grey.
        _ => of_op(field.op_of(label).unwrap_or(Op::Other)),
    };
    let shade = (XxHash3_128::oneshot(label) % 25) as i8 - 14;
    base.map(|channel| channel.saturating_add_signed(shade))
}

/// `None` is time whose cause is unknown.
pub fn of_cause(cause: Option<Cause>) -> Rgb {
    match cause {
        Some(Cause::Cpu) => [140, 208, 156],
        Some(Cause::Runqueue) => [214, 220, 110],
        Some(Cause::Disk) => [126, 176, 240],
        Some(Cause::Throttle) => [250, 176, 96],
        Some(Cause::Journal) => [196, 156, 236],
        Some(Cause::Dirty) => [214, 172, 140],
        Some(Cause::Lock) => [244, 134, 124],
        Some(Cause::Memory) => [240, 164, 208],
        Some(Cause::Remote) => [120, 208, 214],
        Some(Cause::Async) => [176, 190, 226],
        _ => [196, 196, 186],
    }
}

/// As CSS has it.
pub fn hex([r, g, b]: Rgb) -> String {
    format!("#{r:02x}{g:02x}{b:02x}")
}

fn of_op(op: Op) -> Rgb {
    match op {
        Op::Read => [140, 208, 156],
        Op::Write | Op::Copy => [244, 150, 134],
        Op::Sync | Op::Lock => [204, 166, 236],
        Op::Open | Op::Close | Op::Stat | Op::List => [140, 210, 214],
        Op::Create | Op::Delete | Op::Rename => [240, 172, 204],
        Op::Map | Op::Other => [196, 196, 186],
    }
}
