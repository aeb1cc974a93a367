//! Fills in the instructions that the embedded object leaves open.

use aya_obj::generated::{BPF_PSEUDO_KFUNC_CALL, bpf_insn};
use iortop_abi::{CAST_PLACEHOLDER, Config, OFFSET_PLACEHOLDER, SETTING_PLACEHOLDER};

use super::code::{CALL, MOVE_CONSTANT};

/// Gives a pointer a type, after which its members are plain loads and not calls of a helper.
pub const CAST: &str = "bpf_rdonly_cast";

/// Of 4, 2, 1 and 8 bytes.
const LOADS: [u8; 4] = [0x61, 0x69, 0x71, 0x79];

/// `cast` is the id of [`CAST`]. Without it, its calls are dead code.
pub(super) fn fill_in(function: &mut [bpf_insn], config: &Config, cast: Option<u32>) {
    let settings: &[u32] = bytemuck::cast_slice(bytemuck::bytes_of(config));
    for instruction in function {
        let constant = instruction.imm.cast_unsigned();
        if let (CALL, CAST_PLACEHOLDER, Some(id)) = (instruction.code, constant, cast) {
            instruction.set_src_reg(BPF_PSEUDO_KFUNC_CALL as u8);
            instruction.imm = id.cast_signed();
        } else if instruction.code == MOVE_CONSTANT
            && let Some(value) =
                settings.get(constant.wrapping_sub(SETTING_PLACEHOLDER) as usize / 4)
        {
            instruction.imm = value.cast_signed();
        } else if LOADS.contains(&instruction.code) && instruction.off < OFFSET_PLACEHOLDER / 2 {
            let place = instruction.off.abs_diff(OFFSET_PLACEHOLDER);
            let offset = u64::from(settings[usize::from(place / 4)]) + 8 * u64::from(place % 4);
            // For a member that is absent: the verifier refuses this load, unless it is dead code.
            instruction.off = offset.try_into().unwrap_or(-1);
        }
    }
}
