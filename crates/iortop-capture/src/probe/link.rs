//! Fills in the instructions that the embedded object leaves open.

use bytemuck::{Pod, Zeroable};
use iortop_abi::{CAST_PLACEHOLDER, Config, OFFSET_PLACEHOLDER, SETTING_PLACEHOLDER};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, SectionKind};

use crate::machine::btf::KernelTypes;

static OBJECT: &[u8] = include_bytes!("../../probe.bpf.o");

/// Gives a pointer a type, after which its members are plain loads and not calls of a helper.
pub const CAST: &str = "bpf_rdonly_cast";

const CALL: u8 = 0x85;
const OF_KERNEL_FUNCTION: u8 = 2 << 4;
const MOVE_CONSTANT: u8 = 0xb4;
/// Of 4, 2, 1 and 8 bytes.
const LOADS: [u8; 4] = [0x61, 0x69, 0x71, 0x79];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Instruction {
    operation: u8,
    registers: u8,
    displacement: i16,
    constant: u32,
}

/// The object for this kernel and these settings. Without [`CAST`], its calls are dead code.
pub fn link(config: &Config, types: &KernelTypes) -> object::Result<Vec<u64>> {
    let mut words = vec![0; OBJECT.len().div_ceil(8)];
    bytemuck::cast_slice_mut(&mut words)[..OBJECT.len()].copy_from_slice(OBJECT);
    let settings: &[u32] = bytemuck::cast_slice(bytemuck::bytes_of(config));
    let cast = types.function(CAST);
    let file = ElfFile64::<Endianness>::parse(OBJECT)?;
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    for (start, len) in code.filter_map(|section| section.file_range()) {
        let code = &mut words[start as usize / 8..][..len as usize / 8];
        bytemuck::cast_slice_mut(code).iter_mut().for_each(|it| fill_in(it, settings, cast));
    }
    Ok(words)
}

fn fill_in(instruction: &mut Instruction, settings: &[u32], cast: Option<u32>) {
    let Instruction { operation, registers, displacement, constant } = instruction;
    if let (CALL, CAST_PLACEHOLDER, Some(id)) = (*operation, *constant, cast) {
        (*registers, *constant) = (OF_KERNEL_FUNCTION, id);
    } else if *operation == MOVE_CONSTANT
        && let Some(value) = settings.get(constant.wrapping_sub(SETTING_PLACEHOLDER) as usize / 4)
    {
        *constant = *value;
    } else if LOADS.contains(operation) && *displacement < OFFSET_PLACEHOLDER / 2 {
        let place = displacement.abs_diff(OFFSET_PLACEHOLDER);
        let offset = u64::from(settings[usize::from(place / 4)]) + 8 * u64::from(place % 4);
        // For a member that is absent: the verifier refuses this load, unless it is dead code.
        *displacement = offset.try_into().unwrap_or(-1);
    }
}
