//! One step from a frame to its caller.

const ARM64: bool = cfg!(target_arch = "aarch64");
/// arm64 signs return addresses in the bits above these.
const ADDRESS_BITS: u64 = if ARM64 { (1 << 48) - 1 } else { u64::MAX };
const LARGEST_FRAME: u64 = 1 << 20;

/// A thread's user registers. `fp` is `rbp` or `x29`; `lr` is `x30`, and unused on x86-64.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Registers {
    pub ip: u64,
    pub sp: u64,
    pub fp: u64,
    pub lr: u64,
}

/// How to find the caller of the code at one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Table(TableRule),
    /// There is no table, so all that can be tried is the chain of frame pointers.
    FramePointer,
    /// The stub that `python -X perf` generates for each Python function, which only calls the interpreter.
    PythonTrampoline,
    /// The table says that nothing called this.
    Outermost,
    /// The table needs a register that was not copied.
    Unusable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TableRule {
    /// The canonical frame address, which is the caller's `sp`.
    pub cfa: Address,
    /// Whether the CFA is stored at `cfa`, as in a frame that realigns the stack.
    pub indirect: bool,
    /// Where these are saved; `None` while they are still in their registers.
    pub return_address: Option<Address>,
    pub fp: Option<Address>,
    /// The frame is the kernel's, and its caller was interrupted by a signal.
    pub signal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Address {
    Cfa(i32),
    Sp(i32),
    Fp(i32),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Caller,
    Outermost,
    NullFramePointer,
    Lost,
}

pub(super) struct Cursor<'a> {
    stack: &'a [u8],
    stack_start: u64,
    registers: Registers,
    /// Whether `ip` is where the thread stopped; else it is a return address.
    interrupted: bool,
    /// arm64 keeps the saved frame pointer anywhere in a frame, so following it loses `sp`.
    sp_is_exact: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(registers: Registers, stack: &'a [u8]) -> Self {
        Self { stack, stack_start: registers.sp, registers, interrupted: true, sp_is_exact: true }
    }

    /// A call can be a function's last instruction, so its return address may be in the next one.
    pub fn code_address(&self) -> u64 {
        self.registers.ip - u64::from(!self.interrupted)
    }

    pub fn step(&mut self, rule: Rule) -> Step {
        let caller = match rule {
            Rule::Table(rule) => self.by_table(rule),
            Rule::FramePointer if self.registers.fp == 0 => return Step::NullFramePointer,
            Rule::FramePointer => self.by_frame_pointer(),
            Rule::PythonTrampoline => self.by_python_trampoline(),
            Rule::Outermost => return Step::Outermost,
            Rule::Unusable => None,
        };
        let Some(caller) = caller else { return Step::Lost };
        // Only an arm64 leaf function has no frame at all.
        if caller.sp < self.registers.sp || (caller.sp == self.registers.sp && !self.interrupted) {
            return Step::Lost;
        }
        self.registers = Registers { ip: caller.ip & ADDRESS_BITS, ..caller };
        self.interrupted = matches!(rule, Rule::Table(TableRule { signal: true, .. }));
        self.sp_is_exact = !ARM64 || rule != Rule::FramePointer;
        if self.registers.ip == 0 { Step::Outermost } else { Step::Caller }
    }

    fn by_table(&self, rule: TableRule) -> Option<Registers> {
        let Registers { sp, fp, lr, .. } = self.registers;
        let address = |address, cfa: Option<u64>| match address {
            Address::Cfa(offset) => cfa?.checked_add_signed(offset.into()),
            Address::Sp(offset) => {
                sp.checked_add_signed(offset.into()).filter(|_| self.sp_is_exact)
            }
            Address::Fp(offset) => fp.checked_add_signed(offset.into()),
        };
        let cfa = match (address(rule.cfa, None), rule.fp) {
            (Some(cfa), _) if rule.indirect => self.read(cfa)?,
            (Some(cfa), _) => cfa,
            // `fp` points at where its earlier value is saved.
            (None, Some(Address::Cfa(offset))) => fp.checked_add_signed(-i64::from(offset))?,
            (None, _) => return None,
        };
        let ip = match rule.return_address {
            Some(saved) => self.read(address(saved, Some(cfa))?)?,
            None if lr != 0 && ARM64 => lr,
            None => return None,
        };
        let fp = match rule.fp {
            // After an epilogue has popped it, the table may still point below the stack.
            Some(saved) => self.read(address(saved, Some(cfa))?).unwrap_or(fp),
            None => fp,
        };
        Some(Registers { ip, sp: cfa, fp, lr: 0 })
    }

    fn by_frame_pointer(&self) -> Option<Registers> {
        let record = self.registers.fp;
        let sp = record.checked_add(16)?;
        Some(Registers { ip: self.read(record + 8)?, sp, fp: self.read(record)?, lr: 0 })
    }

    /// A trampoline's frame is two words, and the second is the return address. The first is the saved
    /// frame pointer on arm64, and on x86-64 in newer versions (`push rbp; mov rbp, rsp`). In 3.12 and
    /// early 3.13 it is padding (`sub rsp, 8`), and `rbp` holds whatever the interpreter keeps in it.
    fn by_python_trampoline(&self) -> Option<Registers> {
        let Registers { sp, fp, .. } = self.registers;
        if ARM64 || fp == sp {
            return self.by_frame_pointer();
        }
        let caller_sp = sp.checked_add(16)?;
        Some(Registers { ip: self.read(sp + 8)?, sp: caller_sp, fp, lr: 0 })
    }

    /// Whether the frame pointer may lead to a frame, if perhaps to one beyond the copy. Code that
    /// keeps none has any value in that register.
    pub fn has_frame_pointer(&self) -> bool {
        let Registers { sp, fp, .. } = self.registers;
        fp.checked_sub(sp).is_some_and(|distance| distance < LARGEST_FRAME)
    }

    fn read(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.stack_start)?).ok()?;
        Some(u64::from_ne_bytes(*self.stack.get(offset..)?.first_chunk()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SP: u64 = 0x7000;
    const RETURN_ADDRESS: u64 = 0x40_1000;

    /// The caller's `ip`, `sp` and `fp`.
    fn leave_trampoline(fp: u64, first_word: u64) -> [u64; 3] {
        let stack = [first_word, RETURN_ADDRESS].map(u64::to_ne_bytes).concat();
        let mut cursor = Cursor::new(Registers { ip: 1, sp: SP, fp, lr: 0 }, &stack);
        assert_eq!(cursor.step(Rule::PythonTrampoline), Step::Caller);
        [cursor.registers.ip, cursor.registers.sp, cursor.registers.fp]
    }

    #[test]
    fn a_python_trampoline_that_saves_the_frame_pointer_restores_it() {
        assert_eq!(leave_trampoline(SP, 0x7100), [RETURN_ADDRESS, SP + 16, 0x7100]);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn a_python_trampoline_that_only_pads_the_stack_leaves_the_frame_pointer_alone() {
        for fp in [0, 0x7100, u64::MAX] {
            assert_eq!(leave_trampoline(fp, 0xbad), [RETURN_ADDRESS, SP + 16, fp]);
        }
    }
}
