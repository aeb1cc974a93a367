//! Fills in the instructions that the embedded object leaves open.

use iortop_abi::{CAST_PLACEHOLDER, Config, OFFSET_PLACEHOLDER, SETTING_PLACEHOLDER};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SectionKind};

use super::code::{CALL, Instruction, MOVE_CONSTANT, reachable};
use crate::machine::btf::KernelTypes;

static OBJECT: &[u8] = include_bytes!("../../probe.bpf.o");

/// Gives a pointer a type, after which its members are plain loads and not calls of a helper.
pub const CAST: &str = "bpf_rdonly_cast";

const OF_KERNEL_FUNCTION: u8 = 2 << 4;
const OF_OWN_FUNCTION: u8 = 1 << 4;
/// Of 4, 2, 1 and 8 bytes.
const LOADS: [u8; 4] = [0x61, 0x69, 0x71, 0x79];

/// The object for this kernel and these settings. Without [`CAST`], its calls are dead code.
pub fn link(config: &Config, types: &KernelTypes) -> object::Result<Vec<u64>> {
    let mut words = vec![0; OBJECT.len().div_ceil(8)];
    bytemuck::cast_slice_mut(&mut words)[..OBJECT.len()].copy_from_slice(OBJECT);
    let settings: &[u32] = bytemuck::cast_slice(bytemuck::bytes_of(config));
    let cast = types.function(CAST);
    let file = ElfFile64::<Endianness>::parse(OBJECT)?;
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    let range = |(start, len): (u64, u64)| start as usize / 8..(start + len) as usize / 8;
    for section in code {
        let Some(place) = section.file_range().map(range) else { continue };
        let code: &mut [Instruction] = bytemuck::cast_slice_mut(&mut words[place]);
        code.iter_mut().for_each(|it| fill_in(it, settings, cast));

        let mut is_live = vec![true; code.len()];
        let symbols = file.symbols().filter(|it| it.section_index() == Some(section.index()));
        for function in symbols.map(|it| range((it.address(), it.size()))) {
            is_live[function.clone()].copy_from_slice(&reachable(&code[function]));
        }
        drop_dead_calls(code, &is_live);
        let relocations = file.section_by_name(&format!(".rel{}", section.name()?));
        if let Some(place) = relocations.and_then(|it| it.file_range()).map(range) {
            drop_dead_relocations(words[place].as_chunks_mut().0, &is_live);
        }
    }
    Ok(words)
}

/// The loader adds every function that a program mentions, and the verifier then takes milliseconds for
/// each, even if it finds that none of it can run.
fn drop_dead_calls(code: &mut [Instruction], is_live: &[bool]) {
    for (instruction, _) in code.iter_mut().zip(is_live).filter(|(_, is_live)| !**is_live) {
        if (instruction.operation, instruction.registers) == (CALL, OF_OWN_FUNCTION) {
            *instruction = Instruction { operation: MOVE_CONSTANT, ..Instruction::default() };
        }
    }
}

/// A relocation starts with its place in the code. One that is beyond the code applies to nothing.
fn drop_dead_relocations(relocations: &mut [[u64; 2]], is_live: &[bool]) {
    for [place, _] in relocations.iter_mut().filter(|[place, _]| !is_live[*place as usize / 8]) {
        *place = 8 * is_live.len() as u64;
    }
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
