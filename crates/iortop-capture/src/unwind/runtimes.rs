//! What is particular to Java, Node and Python: how to leave their generated code, and which flags a
//! stack shows to be missing.
//!
//! A runtime is recognised by the symbols on the stack, so it may be embedded in any program.

use super::code::{CodeInfo, NameSource};
use super::step::Rule;

const PYTHON_INTERPRETER: &[u8] = b"_PyEval_EvalFrameDefault";
const V8_INTERPRETER: &[u8] = b"Builtins_InterpreterEntryTrampoline";

/// How to find the caller of generated code that is called `name`, and has called `callee`.
pub(super) fn rule_for_generated(name: &[u8], callee: Option<&CodeInfo>) -> Rule {
    // The second test finds the trampolines that a perf map lacks, such as those from before a fork.
    if name.starts_with(b"py::") || callee.is_some_and(|it| *it.name == *PYTHON_INTERPRETER) {
        Rule::PythonTrampoline
    } else {
        Rule::FramePointer
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Runtime {
    Java,
    Node,
    Python,
}

impl Runtime {
    /// The note for a profile in which this runtime's functions have no names.
    pub fn hint(self) -> &'static str {
        match self {
            Self::Java => {
                "Java methods are missing from stacks; try: start java with -XX:+PreserveFramePointer, and run `jcmd PID Compiler.perfmap` to name the methods that it has compiled so far"
            }
            Self::Node => {
                "JavaScript functions are missing from stacks; try: start node with --perf-basic-prof-only-functions --interpreted-frames-native-stack"
            }
            Self::Python => {
                "Python functions are missing from stacks; try: start Python 3.12 or newer with -X perf, or with PYTHONPERFSUPPORT=1"
            }
        }
    }
}

/// Why unwinding stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Whole,
    /// In generated code that uses the frame pointer's register for something else.
    NoFramePointer,
    Truncated,
}

/// The runtime whose flags would give this stack the names that it lacks.
///
/// `has_perf_map` may read a file, and so is asked last.
pub(super) fn lacking_flags(
    frames: &[CodeInfo],
    end: End,
    has_perf_map: impl FnOnce() -> bool,
) -> Option<Runtime> {
    let has = |source| frames.iter().any(|frame| frame.source == source);
    let has_name = |prefix: &[u8]| frames.iter().any(|frame| frame.name.starts_with(prefix));
    let is_generated = has(NameSource::PerfMap) || has(NameSource::Unknown);

    if is_generated && has_name(b"Java_") {
        (has(NameSource::Unknown) || end == End::NoFramePointer).then_some(Runtime::Java)
    } else if has_name(PYTHON_INTERPRETER) {
        // Python imports some modules before it acts on `-X perf`. Only a whole stack shows that.
        let has_started = end == End::Whole && !has_name(b"Py_Initialize");
        (has_started && !is_generated && !has_perf_map()).then_some(Runtime::Python)
    } else if has_name(b"v8::Function::Call") && has_name(b"node::") {
        (mostly_shares_v8_interpreter(frames) || !has(NameSource::PerfMap) && !has_perf_map())
            .then_some(Runtime::Node)
    } else {
        None
    }
}

/// V8 runs all interpreted functions in one builtin, unless `--interpreted-frames-native-stack` gives
/// each a copy. Even then a few of Node's own, from its startup snapshot, use the original.
fn mostly_shares_v8_interpreter(frames: &[CodeInfo]) -> bool {
    let shared = frames.iter().filter(|frame| *frame.name == *V8_INTERPRETER).count();
    let named = frames.iter().filter(|frame| frame.source == NameSource::PerfMap).count();
    shared > named.max(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `stack` has frames between spaces. Those from a perf map begin with `+`.
    fn lacking(stack: &str, end: End, has_perf_map: bool) -> Option<Runtime> {
        let frame = |text: &str| {
            let (name, source) = match text.strip_prefix('+') {
                Some(name) => (name, NameSource::PerfMap),
                None if text == "[unknown]" => (text, NameSource::Unknown),
                None => (text, NameSource::Symbol),
            };
            CodeInfo { name: name.into(), source, rule: Rule::FramePointer }
        };
        lacking_flags(&stack.rsplit(' ').map(frame).collect::<Vec<_>>(), end, || has_perf_map)
    }

    #[test]
    fn a_jvm_with_a_map_still_needs_frame_pointers_but_may_have_deep_stacks() {
        let stack = "+App.save Java_java_io_FileDescriptor_sync fsync";
        assert_eq!(lacking(stack, End::NoFramePointer, true), Some(Runtime::Java));
        assert_eq!(lacking(stack, End::Truncated, true), None);
    }

    #[test]
    fn node_with_a_map_lacks_a_flag_only_if_most_functions_share_the_interpreter() {
        let stack = |shared: usize, named: usize| {
            let shared = "Builtins_InterpreterEntryTrampoline ".repeat(shared);
            format!("v8::Function::Call {shared}{}node::fs::Fsync", "+JS:f ".repeat(named))
        };
        assert_eq!(lacking(&stack(8, 2), End::Whole, true), Some(Runtime::Node));
        assert_eq!(lacking(&stack(3, 7), End::Whole, true), None);
        assert_eq!(lacking(&stack(1, 0), End::Whole, true), None);
    }

    #[test]
    fn python_has_no_trampolines_while_it_starts_and_ends() {
        let starting = "Py_InitializeFromConfig _PyEval_EvalFrameDefault read";
        assert_eq!(lacking(starting, End::Whole, false), None);
        assert_eq!(lacking("_PyEval_EvalFrameDefault read", End::Truncated, false), None);
        assert_eq!(lacking("Py_FinalizeEx _PyEval_EvalFrameDefault close", End::Whole, true), None);
    }

    #[test]
    fn generated_code_of_another_runtime_gets_no_hint() {
        assert_eq!(lacking("main lua_pcall [unknown] write", End::Whole, false), None);
    }
}
