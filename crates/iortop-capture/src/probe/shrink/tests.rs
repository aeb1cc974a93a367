//! Runs programs before and after their needless instructions are taken out.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::code::{MOVE_CONSTANT, blank_needless};
use super::*;

const EXIT: u8 = 0x95;
const IF_EQUAL_32: u8 = 0x16;
const LOAD: u8 = 0x79;
const STORE: u8 = 0x7b;
const FETCH_AND_ADD: u8 = 0xdb;
/// Moves and additions of both widths, then jumps, then all else.
const OPERATIONS: [u8; 20] = [
    MOVE_CONSTANT,
    0xb7,
    0xbc,
    0xbf,
    0x04,
    0x07,
    0x0f,
    0x05,
    0x15,
    IF_EQUAL_32,
    0x1d,
    0x55,
    0x5e,
    0x25,
    LOAD,
    STORE,
    FETCH_AND_ADD,
    CALL,
    LOAD_WIDE,
    EXIT,
];

fn of(code: u8, (target, source): (u8, u8), off: i16, imm: i32) -> bpf_insn {
    bpf_insn {
        code,
        _bitfield_align_1: [],
        _bitfield_1: bpf_insn::new_bitfield_1(target, source),
        off,
        imm,
    }
}

fn shrunk(functions: &[Vec<bpf_insn>]) -> Code {
    let mut functions = functions.to_vec();
    functions.iter_mut().for_each(|function| blank_needless(function));
    let starts = functions.iter().scan(0, |at, it| Some(std::mem::replace(at, *at + it.len())));
    let info =
        (0..).zip(starts).map(|(type_id, at)| bpf_func_info { insn_off: at as u32, type_id });
    without_blanks(&functions.concat(), &Vec::from_iter(info))
}

/// All that a program stores and gives to helpers, and then its result. What it loads depends on those.
/// `None` if it does not end soon.
fn effects(code: &[bpf_insn]) -> Option<Vec<u64>> {
    let (mut registers, mut at, mut done) = ([7, 0, 1, 2, 0, 1, 2, 0, 1, 2], 0, Vec::new());
    for _ in 0..500 {
        let it = code[at];
        let (to, from) = (usize::from(it.dst_reg()), usize::from(it.src_reg()));
        let width = if matches!(it.code & 7, 4 | 6) { u32::MAX.into() } else { u64::MAX };
        let operand = width & if it.code & 8 == 0 { it.imm as u64 } else { registers[from] };
        let answer = |done: &[u64]| BuildHasherDefault::<DefaultHasher>::new().hash_one(done) % 3;
        at += 1;
        match (it.code, it.code >> 4) {
            (EXIT, _) => return Some([done, vec![registers[0]]].concat()),
            (CALL, _) => {
                done.extend(&registers[1..6]);
                registers[..6].fill(answer(&done));
            }
            (LOAD_WIDE, _) => (registers[to], at) = (it.imm as u64, at + 1),
            (LOAD, _) => registers[to] = answer(&[done.len() as u64, registers[from]]),
            (STORE | FETCH_AND_ADD, _) => {
                done.extend([registers[to], registers[from]]);
                if it.code == FETCH_AND_ADD {
                    registers[from] = answer(&done);
                }
            }
            (_, kind) if is_jump(&it) => {
                let own = registers[to] & width;
                if [true, own == operand, own > operand, false, false, own != operand]
                    [usize::from(kind)]
                {
                    at = at.wrapping_add_signed(it.off.into());
                }
            }
            (_, 0) => registers[to] = registers[to].wrapping_add(operand) & width,
            _ => registers[to] = operand,
        }
    }
    None
}

/// Any function whose jumps lead to its own instructions.
fn function() -> impl Strategy<Value = Vec<bpf_insn>> {
    let parts = (prop::sample::select(&OPERATIONS[..]), (4..8u8, 4..8u8), -2..6isize, -1..2);
    prop::collection::vec(parts, 1..40).prop_map(|mut parts| {
        parts.extend([(0xbf, (0, 6), 0, 0), (EXIT, (0, 0), 0, 0)]);
        let length = |code| 1 + i16::from(code == LOAD_WIDE);
        let ends = parts.iter().scan(0, |at, it| Some(std::mem::replace(at, *at + length(it.0))));
        let places = Vec::from_iter(ends);
        let mut code = Vec::new();
        for (at, &(operation, registers, skipped, constant)) in parts.iter().enumerate() {
            let registers =
                if matches!(operation, CALL | LOAD_WIDE) { (registers.0, 0) } else { registers };
            let mut instruction = of(operation, registers, 0, constant);
            if is_jump(&instruction) {
                let target = (at + 1).saturating_add_signed(skipped).min(parts.len() - 1);
                instruction.off = places[target] - places[at] - 1;
            }
            code.push(instruction);
            code.extend((operation == LOAD_WIDE).then(|| of(0, (0, 0), 0, 0)));
        }
        code
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_function_that_ends_does_the_same_afterwards(function in function()) {
        if let Some(before) = effects(&function) {
            prop_assert_eq!(effects(&shrunk(&[function]).instructions), Some(before));
        }
    }
}

#[test]
fn a_switch_that_is_off_goes_with_its_test_and_with_the_function_behind_it() {
    let set = |register, value| of(MOVE_CONSTANT, (register, 0), 0, value);
    let call = |distance| of(CALL, (0, BPF_PSEUDO_CALL as u8), 0, distance);
    let end = of(EXIT, (0, 0), 0, 0);
    for (switch, kept) in [(0, &[0, 2][..]), (1, &[0, 1, 2])] {
        let main = vec![set(6, switch), of(IF_EQUAL_32, (6, 0), 1, 0), call(2), call(3), end];
        let code = shrunk(&[main, vec![set(0, 1), end], vec![set(0, 2), end]]);
        assert!(code.functions.iter().map(|it| &it.type_id).eq(kept));
        // What is left is a call of each function, the end, and the functions.
        let calls = kept.len() - 1;
        assert_eq!(code.instructions.len(), calls + 1 + 2 * calls);
        for (at, function) in code.functions[1..].iter().enumerate() {
            let start = target(at, code.instructions[at].imm);
            assert_eq!(start, function.insn_off as usize);
            assert_eq!(code.instructions[start].imm.cast_unsigned(), function.type_id);
        }
    }
}
