//! BPF instructions, and which of them can run once the settings are filled in.

use bytemuck::{Pod, Zeroable};

pub(super) const CALL: u8 = 0x85;
pub(super) const MOVE_CONSTANT: u8 = 0xb4;
/// It takes the place of two instructions.
const LOAD_WIDE: u8 = 0x18;
const EXIT: u8 = 0x95;
const GO_TO: u8 = 0x05;
const GO_FAR: u8 = 0x06;

// The lowest three bits of an operation.
const LOAD: u8 = 1;
const STORE_CONSTANT: u8 = 2;
const STORE: u8 = 3;
const ARITHMETIC_32: u8 = 4;
const JUMP: u8 = 5;
const JUMP_32: u8 = 6;

// The highest four.
const IF_EQUAL: u8 = 0x10;
const IF_UNEQUAL: u8 = 0x50;
const MOVE: u8 = 0xb0;
const ATOMIC: u8 = 0xc0;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub(super) struct Instruction {
    pub operation: u8,
    /// The source in the upper half, and the target in the lower.
    pub registers: u8,
    pub displacement: i16,
    pub constant: u32,
}

/// The value of each register, where that is the same on every way to an instruction.
type Known = [Option<u64>; 16];

impl Instruction {
    /// Changes `known` as it would, and returns how far ahead the instructions are that can follow it.
    fn step(self, known: &mut Known) -> [Option<isize>; 2] {
        let (class, kind) = (self.operation & 7, self.operation & 0xf0);
        let (target, source) = (usize::from(self.registers & 15), usize::from(self.registers >> 4));
        let width =
            if matches!(class, ARITHMETIC_32 | JUMP_32) { u32::MAX.into() } else { u64::MAX };
        let operand = match self.operation & 8 {
            0 => Some(i64::from(self.constant.cast_signed()).cast_unsigned()),
            _ => known[source],
        };
        let operand = operand.map(|value| value & width);
        let jump = 1 + isize::from(self.displacement);
        match (self.operation, class) {
            (EXIT, _) => return [None; 2],
            (GO_TO, _) => return [Some(jump), None],
            (GO_FAR, _) => return [Some(1 + self.constant.cast_signed() as isize), None],
            (CALL, _) => known[..6].fill(None),
            (LOAD_WIDE, _) => {
                known[target] = None;
                return [Some(2), None];
            }
            (_, JUMP | JUMP_32) => {
                let is_equal = known[target].zip(operand).map(|(a, b)| a & width == b);
                let is_taken = is_equal
                    .filter(|_| matches!(kind, IF_EQUAL | IF_UNEQUAL))
                    .map(|is_equal| is_equal == (kind == IF_EQUAL));
                return [
                    (is_taken != Some(true)).then_some(1),
                    (is_taken != Some(false)).then_some(jump),
                ];
            }
            (_, STORE) if kind == ATOMIC || kind == ATOMIC | 0x10 => {
                (known[0], known[source]) = (None, None);
            }
            (_, STORE | STORE_CONSTANT) => {}
            // A move with a displacement extends the sign.
            _ if class > LOAD && kind == MOVE && self.displacement == 0 => known[target] = operand,
            _ => known[target] = None,
        }
        [Some(1), None]
    }
}

/// For each instruction of a function, whether it can run. Only tests of constants for equality are
/// decided, which is what a switch among the settings compiles to.
pub(super) fn reachable(function: &[Instruction]) -> Vec<bool> {
    let mut before: Vec<Option<Known>> = vec![None; function.len()];
    let mut pending = vec![(0, Known::default())];
    while let Some((at, mut known)) = pending.pop() {
        let Some(earlier) = before.get_mut(at) else { continue };
        if let Some(earlier) = earlier {
            known = std::array::from_fn(|at| known[at].filter(|_| known[at] == earlier[at]));
        }
        if earlier.replace(known) != Some(known) {
            let next = function[at].step(&mut known).into_iter().flatten();
            pending.extend(next.map(|ahead| (at.wrapping_add_signed(ahead), known)));
        }
    }
    before.iter().map(Option::is_some).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn of(operation: u8, registers: u8, displacement: i16, constant: u32) -> Instruction {
        Instruction { operation, registers, displacement, constant }
    }

    const A_CALL: Instruction = of(CALL, 0x10, 0, 0);
    const END: Instruction = of(EXIT, 0, 0, 0);
    const SKIP_IF_R1_IS_0: Instruction = of(IF_EQUAL | JUMP_32, 1, 1, 0);

    #[test]
    fn a_call_is_dead_only_behind_a_switch_that_is_certainly_off() {
        let set = |value| of(MOVE_CONSTANT, 1, 0, value);
        let (load, add, fetch) = (of(0x61, 0x21, 0, 0), of(0x04, 1, 0, 1), of(0xdb, 0x12, 0, 1));
        let maybe_skip = of(IF_EQUAL | JUMP, 2, 1, 0);
        let cases: [(&[Instruction], bool); 7] = [
            (&[set(0)], false),
            (&[set(1)], true),
            (&[set(0), load], true),
            (&[set(0), add], true),
            (&[set(0), fetch], true),
            (&[set(0), A_CALL], true),
            (&[set(0), maybe_skip, set(1)], true),
        ];
        for (start, is_live) in cases {
            let function = [start, &[SKIP_IF_R1_IS_0, A_CALL, END]].concat();
            assert_eq!(reachable(&function)[start.len() + 1], is_live, "{start:?}");
        }
    }

    #[test]
    fn a_later_round_of_a_loop_can_reach_what_the_first_does_not() {
        let (set, again) = (|value| of(MOVE_CONSTANT, 1, 0, value), of(IF_EQUAL | JUMP, 6, -4, 0));
        assert_eq!(reachable(&[set(0), SKIP_IF_R1_IS_0, A_CALL, set(1), again, END]), [true; 6]);
    }
}
