//! Fills in the instructions that the embedded object leaves open.

use iortop_abi::{CAST_PLACEHOLDER, Config, SETTING_PLACEHOLDER};

use super::KernelTypes;

static OBJECT: &[u8] = include_bytes!("../../probe.bpf.o");

/// Gives a pointer a type, after which its members are plain loads and not calls of a helper.
pub const CAST: &str = "bpf_rdonly_cast";

const CALL: u32 = 0x85;
const OF_KERNEL_FUNCTION: u32 = 2 << 12;
const MOVE_CONSTANT: u32 = 0xb4;
const TARGET_REGISTER: u32 = 0xf << 8;

/// The object for this kernel and these settings. Without [`CAST`], its calls are dead code.
pub fn link(config: &Config, types: &KernelTypes) -> Vec<u64> {
    let mut words = vec![0; OBJECT.len().div_ceil(8)];
    bytemuck::cast_slice_mut(&mut words)[..OBJECT.len()].copy_from_slice(OBJECT);
    let settings: &[u32] = bytemuck::cast_slice(bytemuck::bytes_of(config));
    let cast = types.function(CAST);
    // Code is aligned to 8 bytes in the file, and nothing else in it looks like a placeholder.
    for [operation, constant] in bytemuck::cast_slice_mut::<u64, [u32; 2]>(&mut words) {
        if let (CALL, CAST_PLACEHOLDER, Some(id)) = (*operation, *constant, cast) {
            (*operation, *constant) = (CALL | OF_KERNEL_FUNCTION, id);
        } else if *operation & !TARGET_REGISTER == MOVE_CONSTANT
            && let Some(value) =
                settings.get(constant.wrapping_sub(SETTING_PLACEHOLDER) as usize / 4)
        {
            *constant = *value;
        }
    }
    words
}
