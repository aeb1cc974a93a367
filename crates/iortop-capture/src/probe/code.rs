//! BPF instructions, and which of them are needless once the settings are filled in.
//!
//! The verifier would find that out too, but it does so again in each program that has the function, and
//! only after several passes over all of it.

use aya_obj::generated::bpf_insn;

pub(super) const CALL: u8 = 0x85;
pub(super) const MOVE_CONSTANT: u8 = 0xb4;
/// It takes the place of two instructions.
pub(super) const LOAD_WIDE: u8 = 0x18;
const MOVE_REGISTER: u8 = 0xbf;
const EXIT: u8 = 0x95;
const GO_TO: u8 = 0x05;

// The lowest three bits of an operation.
const LOAD: u8 = 1;
const STORE_CONSTANT: u8 = 2;
const STORE: u8 = 3;
const ARITHMETIC_32: u8 = 4;
const JUMP: u8 = 5;
const JUMP_32: u8 = 6;
const ARITHMETIC: u8 = 7;

/// The bit that says that the operand is a register.
const FROM_REGISTER: u8 = 8;

// The highest four.
const IF_EQUAL: u8 = 0x10;
const IF_UNEQUAL: u8 = 0x50;
const MOVE: u8 = 0xb0;
const ATOMIC: u8 = 0xc0;

const REGISTERS: usize = 11;
/// The value of each register, where that is the same on every way to an instruction.
type Known = [Option<u64>; REGISTERS];
/// A bit for each register.
type Set = u16;
const ARGUMENTS: Set = 0b11_1110;

/// A jump to the next instruction stands for one that is to be left out.
pub(super) fn is_blank(instruction: &bpf_insn) -> bool {
    (instruction.code, instruction.off) == (GO_TO, 0)
}

/// Whether `off` is how many instructions it skips.
pub(super) fn is_jump(instruction: &bpf_insn) -> bool {
    matches!(instruction.code & 7, JUMP | JUMP_32) && !matches!(instruction.code, CALL | EXIT)
}

/// Its constant stays, because a relocation may still refer to it.
fn blank(instruction: &mut bpf_insn) {
    (instruction.code, instruction.off) = (GO_TO, 0);
}

fn always_jump(instruction: &mut bpf_insn) {
    (instruction.code, instruction.imm) = (GO_TO, 0);
    instruction.set_dst_reg(0);
    instruction.set_src_reg(0);
}

/// Blanks what cannot run, the tests that the settings decide, and what only those tests need. Every
/// instruction keeps its place, which the object's relocations refer to.
pub(super) fn blank_needless(function: &mut [bpf_insn]) {
    let mut at = 0;
    let before = constants(function);
    while let Some(instruction) = function.get_mut(at) {
        let length = length(instruction);
        match before[at].map(|known| decide(instruction, &known)) {
            None => function[at..at + length].iter_mut().for_each(blank),
            Some(Some(true)) => always_jump(instruction),
            Some(Some(false)) => blank(instruction),
            Some(None) => {}
        }
        at += length;
    }

    let needed = needed_registers(function);
    // How many blanks follow.
    let mut blanks = 0;
    for (at, instruction) in function.iter_mut().enumerate().rev() {
        let (target, source) = (instruction.dst_reg(), instruction.src_reg());
        let is_unused = is_arithmetic(instruction) && needed[at + 1] & 1 << target == 0;
        // The probe's source has these to hide a value from the compiler.
        let changes_nothing =
            (instruction.code, instruction.off, source) == (MOVE_REGISTER, 0, target);
        let skips_nothing = is_jump(instruction) && (0..=blanks).contains(&instruction.off);
        if is_unused || changes_nothing || skips_nothing {
            blank(instruction);
        }
        blanks = if is_blank(instruction) { blanks.saturating_add(1) } else { 0 };
    }
}

fn length(instruction: &bpf_insn) -> usize {
    1 + usize::from(instruction.code == LOAD_WIDE)
}

fn is_arithmetic(instruction: &bpf_insn) -> bool {
    matches!(instruction.code & 7, ARITHMETIC | ARITHMETIC_32)
}

/// The places of the instructions that can follow the one at `at`.
fn successors(instruction: &bpf_insn, at: usize) -> impl Iterator<Item = usize> + use<> {
    let next = (!matches!(instruction.code, EXIT | GO_TO)).then(|| at + length(instruction));
    let target = is_jump(instruction).then(|| (at + 1).wrapping_add_signed(instruction.off.into()));
    next.into_iter().chain(target)
}

/// The value of the operand, cut to the width of the operation.
fn operand(instruction: &bpf_insn, known: &Known) -> Option<u64> {
    let value = match instruction.code & FROM_REGISTER {
        0 => Some(i64::from(instruction.imm).cast_unsigned()),
        _ => known[usize::from(instruction.src_reg())],
    };
    value.map(|value| cut(instruction, value))
}

fn cut(instruction: &bpf_insn, value: u64) -> u64 {
    if matches!(instruction.code & 7, ARITHMETIC_32 | JUMP_32) {
        value & 0xffff_ffff
    } else {
        value
    }
}

/// Whether a jump is taken. Only tests of constants for equality are decided, which is what a switch
/// among the settings compiles to.
fn decide(instruction: &bpf_insn, known: &Known) -> Option<bool> {
    let kind = instruction.code & 0xf0;
    if !is_jump(instruction) || !matches!(kind, IF_EQUAL | IF_UNEQUAL) {
        return None;
    }
    let own = cut(instruction, known[usize::from(instruction.dst_reg())]?);
    Some((own == operand(instruction, known)?) == (kind == IF_EQUAL))
}

/// The registers that an instruction reads, and those that it changes. Either may have too many for
/// an atomic operation, which is why that reads all that it may change.
fn reads_and_changes(instruction: &bpf_insn) -> (Set, Set) {
    let (target, source): (Set, Set) = (1 << instruction.dst_reg(), 1 << instruction.src_reg());
    let operand = if instruction.code & FROM_REGISTER == 0 { 0 } else { source };
    match (instruction.code, instruction.code & 7) {
        (EXIT, _) => (1, 0),
        (GO_TO, _) => (0, 0),
        (CALL, _) => (ARGUMENTS, ARGUMENTS | 1),
        (LOAD_WIDE, _) => (0, target),
        (_, JUMP | JUMP_32) => (target | operand, 0),
        (_, LOAD) => (source, target),
        (_, STORE_CONSTANT) => (target, 0),
        (code, STORE) if code & 0xe0 == ATOMIC => (target | source | 1, source | 1),
        (_, STORE) => (target | source, 0),
        (code, _) if code & 0xf0 == MOVE => (operand, target),
        _ => (target | operand, target),
    }
}

/// What is known before each instruction; `None` for one that cannot run.
fn constants(function: &[bpf_insn]) -> Vec<Option<Known>> {
    let mut before: Vec<Option<Known>> = vec![None; function.len()];
    before[0] = Some(Known::default());
    let mut has_changed = vec![true; function.len()];
    let mut at = 0;
    // In the order of the code, so that most instructions are visited once, after all ways to them.
    while let Some(instruction) = function.get(at) {
        let mut next = at + 1;
        if let Some(known) = before[at].filter(|_| std::mem::take(&mut has_changed[at])) {
            let (_, changed) = reads_and_changes(instruction);
            // A move with a displacement extends the sign.
            let is_move = is_arithmetic(instruction)
                && instruction.code & 0xf0 == MOVE
                && instruction.off == 0;
            let moved = is_move.then(|| operand(instruction, &known)).flatten();
            let after: Known =
                std::array::from_fn(|it| if changed & 1 << it == 0 { known[it] } else { moved });
            let skipped = decide(instruction, &known).map(|is_taken| usize::from(!is_taken));
            for (way, to) in successors(instruction, at).enumerate() {
                if Some(way) == skipped {
                    continue;
                }
                let earlier = before[to].unwrap_or(after);
                let common =
                    std::array::from_fn(|it| after[it].filter(|_| after[it] == earlier[it]));
                if before[to].replace(common) != Some(common) {
                    (has_changed[to], next) = (true, next.min(to));
                }
            }
        }
        at = next;
    }
    before
}

/// The registers whose values may yet matter, before each instruction and after the last.
fn needed_registers(function: &[bpf_insn]) -> Vec<Set> {
    let mut needed = vec![0; function.len() + 1];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        // The second half of a wide load has no operation.
        for (at, instruction) in function.iter().enumerate().rev().filter(|(_, it)| it.code != 0) {
            let after = successors(instruction, at).fold(0, |all, to| all | needed[to]);
            let (reads, changes) = reads_and_changes(instruction);
            let is_unused = is_arithmetic(instruction) && after & changes == 0;
            let before = if is_unused { after } else { after & !changes | reads };
            has_changed |= std::mem::replace(&mut needed[at], before) != before;
        }
    }
    needed
}
