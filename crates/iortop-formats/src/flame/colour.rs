//! A frame's colour: its hue tells the kind of frame or operation, and its name picks the shade.

use iortop_profile::Op;
use iortop_profile::model::{Field, Subject};
use twox_hash::XxHash3_128;

pub type Rgb = [u8; 3];

pub const ROOT: Rgb = [203, 208, 216];

/// Every colour is light enough for black text.
pub fn of_frame(field: Option<Field>, label: &[u8]) -> Rgb {
    let Some(field) = field else { return ROOT };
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
