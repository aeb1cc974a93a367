//! A frame's colour: its hue tells the kind of frame or operation, and its name picks the shade.

use iortop_profile::Op;
use iortop_profile::model::{Field, Meaning};
use twox_hash::XxHash3_128;

pub type Rgb = [u8; 3];

pub const ROOT: Rgb = [203, 208, 216];

/// Every colour is light enough for black text.
pub fn of_frame(field: Option<Field>, label: &[u8]) -> Rgb {
    let base = match field {
        None => return ROOT,
        Some(Field::Mount | Field::Fstype) => PLACE,
        Some(field) if field.is_of_path() => PLACE,
        Some(Field::Syscall) => of_op(Meaning::of(label).op()),
        Some(Field::Op) => of_op(String::from_utf8_lossy(label).parse().unwrap_or_default()),
        Some(Field::Errno | Field::Flags) => of_op(Op::Other),
        Some(Field::Stack) => [246, 176, 118],
        Some(_) => [150, 190, 236],
    };
    let shade = (XxHash3_128::oneshot(label) % 25) as i8 - 14;
    base.map(|channel| channel.saturating_add_signed(shade))
}

const PLACE: Rgb = [240, 214, 140];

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
