//! Call frame information: the `.eh_frame` tables that compilers emit for exceptions, in C too.

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameOffset, Encoding, EndianSlice, NativeEndian,
    Operation, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
};
use hashbrown::HashMap;

use super::step::{Address, Rule, TableRule};

const SP: Register =
    if cfg!(target_arch = "aarch64") { gimli::AArch64::SP } else { gimli::X86_64::RSP };
const FP: Register =
    if cfg!(target_arch = "aarch64") { gimli::AArch64::X29 } else { gimli::X86_64::RBP };

/// These bound the work of one look-up, and are far above what compilers emit.
const LONGEST_COMMON_ENTRY: usize = 1 << 10;
const LONGEST_FUNCTION_ENTRY: usize = 1 << 18;
const MOST_COMMON_ENTRIES: usize = 1 << 14;

type Section<'a> = EhFrame<EndianSlice<'a, NativeEndian>>;

#[derive(Debug, Default)]
pub(super) struct CallFrames {
    data: Vec<u8>,
    bases: BaseAddresses,
    /// Each function's first address and the offset of its entry, in order.
    functions: Vec<(u64, EhFrameOffset)>,
}

impl CallFrames {
    /// Indexes an `.eh_frame` section that is linked at `address`, as far as it is sound.
    pub fn new(data: Vec<u8>, address: u64) -> Self {
        let bases = BaseAddresses::default().set_eh_frame(address);
        let section = Section::new(&data, NativeEndian);
        let mut common = HashMap::new();
        let mut functions = Vec::new();
        let mut entries = section.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            match entry {
                CieOrFde::Cie(cie) => {
                    if cie.entry_len() <= LONGEST_COMMON_ENTRY && common.len() < MOST_COMMON_ENTRIES
                    {
                        common.insert(cie.offset(), cie);
                    }
                }
                CieOrFde::Fde(partial) => {
                    let fde = partial.parse(|_, _, offset| {
                        common.get(&offset.0).cloned().ok_or(gimli::Error::NoUnwindInfoForAddress)
                    });
                    if let Ok(fde) = fde
                        && fde.entry_len() <= LONGEST_FUNCTION_ENTRY
                    {
                        functions.push((fde.initial_address(), EhFrameOffset(fde.offset())));
                    }
                }
            }
        }
        drop(common);
        functions.sort_unstable_by_key(|&(start, _)| start);
        functions.shrink_to_fit();
        Self { data, bases, functions }
    }

    pub fn bytes(&self) -> usize {
        self.data.len() + size_of_val(self.functions.as_slice())
    }

    pub fn rule(&self, address: u64) -> Rule {
        let section = Section::new(&self.data, NativeEndian);
        let before = &self.functions[..self.functions.partition_point(|&(at, _)| at <= address)];
        let fde = before.last().and_then(|&(_, offset)| {
            section.fde_from_offset(&self.bases, offset, Section::cie_from_offset).ok()
        });
        let Some(fde) = fde.filter(|fde| fde.contains(address)) else { return Rule::FramePointer };

        let mut context = UnwindContext::new();
        let Ok(row) = fde.unwind_info_for_address(&section, &self.bases, &mut context, address)
        else {
            return Rule::Unusable;
        };
        let return_address = row.register(fde.cie().return_address_register());
        if return_address == Some(RegisterRule::Undefined) {
            return Rule::Outermost;
        }
        let expression = |expression| simple_expression(&section, expression, fde.cie().encoding());
        let saved = |rule| match rule {
            None | Some(RegisterRule::SameValue | RegisterRule::Undefined) => Some(None),
            Some(RegisterRule::Offset(offset)) => Some(Some(Address::Cfa(offset.try_into().ok()?))),
            Some(RegisterRule::Expression(it)) => match expression(it)? {
                (address, false) => Some(Some(address)),
                (_, true) => None,
            },
            Some(_) => None,
        };
        let translate = || {
            let (cfa, indirect) = match *row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    (relative(register, offset)?, false)
                }
                CfaRule::Expression(it) => expression(it)?,
            };
            let (return_address, fp) = (saved(return_address)?, saved(row.register(FP))?);
            Some(TableRule {
                cfa,
                indirect,
                return_address,
                fp,
                signal: fde.is_signal_trampoline(),
            })
        };
        translate().map_or(Rule::Unusable, Rule::Table)
    }
}

fn relative(register: Register, offset: i64) -> Option<Address> {
    let offset = offset.try_into().ok()?;
    match register {
        SP => Some(Address::Sp(offset)),
        FP => Some(Address::Fp(offset)),
        _ => None,
    }
}

/// A register plus an offset, and whether that is then read: all that signal frames and realigned
/// frames need. Expressions in general can jump, and so need never end.
fn simple_expression(
    section: &Section,
    expression: UnwindExpression<usize>,
    encoding: Encoding,
) -> Option<(Address, bool)> {
    let mut operations = expression.get(section).ok()?.operations(encoding);
    let Operation::RegisterOffset { register, offset, .. } = operations.next().ok()?? else {
        return None;
    };
    let indirect = match (operations.next().ok()?, operations.next().ok()?) {
        (None, _) => false,
        (Some(Operation::Deref { size: 8, space: false, .. }), None) => true,
        _ => return None,
    };
    Some((relative(register, offset)?, indirect))
}
