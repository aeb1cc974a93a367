//! Closes the gaps that blanked instructions leave in a linked program.

use aya_obj::generated::{BPF_PSEUDO_CALL, BPF_PSEUDO_FUNC, bpf_func_info, bpf_insn};

use super::bpf::Code;
use super::code::{CALL, LOAD_WIDE, is_blank, is_jump};

/// Whether `imm` is the distance to one of the program's own functions, as a call or as a callback.
fn refers_to_function(instruction: &bpf_insn) -> bool {
    matches!(
        (instruction.code, instruction.src_reg().into()),
        (CALL, BPF_PSEUDO_CALL) | (LOAD_WIDE, BPF_PSEUDO_FUNC)
    )
}

fn target(at: usize, distance: i32) -> usize {
    (at + 1).wrapping_add_signed(distance as isize)
}

/// The program without its blanks, and without the functions that only blanks have called.
pub(super) fn without_blanks(code: &[bpf_insn], functions: &[bpf_func_info]) -> Code {
    let starts = || functions.iter().map(|it| it.insn_off as usize);
    let mut is_kept = vec![false; code.len()];
    let (mut called, mut visited) = (vec![0], 0);
    while let Some(&start) = called.get(visited) {
        let end = starts().find(|next| *next > start).unwrap_or(code.len());
        for at in start..end {
            is_kept[at] = !is_blank(&code[at]);
            let callee = refers_to_function(&code[at]).then(|| target(at, code[at].imm));
            called.extend(callee.filter(|callee| !called.contains(callee)));
        }
        visited += 1;
    }
    // For each old place, the new one of the first instruction that is kept from there on.
    let count =
        |kept: &mut u32, is_kept: &bool| Some(std::mem::replace(kept, *kept + u32::from(*is_kept)));
    let places = Vec::from_iter(is_kept.iter().scan(0, count));
    let moved = |(at, &(mut instruction)): (usize, &bpf_insn)| {
        let distance = |old| places[target(at, old)].wrapping_sub(places[at] + 1).cast_signed();
        if is_jump(&instruction) {
            instruction.off = distance(instruction.off.into()) as i16;
        } else if refers_to_function(&instruction) {
            instruction.imm = distance(instruction.imm);
        }
        instruction
    };
    let kept = functions.iter().filter(|it| called.contains(&(it.insn_off as usize)));
    Code {
        instructions: code.iter().enumerate().filter(|(at, _)| is_kept[*at]).map(moved).collect(),
        functions: kept
            .map(|it| bpf_func_info { insn_off: places[it.insn_off as usize], ..*it })
            .collect(),
    }
}

#[cfg(test)]
mod tests;
