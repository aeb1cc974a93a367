//! Compiles the C workloads, which the binary carries so that a guest needs no linker.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=c");
    compile("chain.c", "chain", &["-fomit-frame-pointer", "-fno-optimize-sibling-calls"]);
    if env::var("CARGO_CFG_TARGET_ARCH").as_deref() == Ok("x86_64") {
        for (name, width) in [("twin32", "-m32"), ("twin64", "-m64")] {
            compile("twin.c", name, &[width, "-static", "-nostdlib", "-fno-stack-protector"]);
        }
    }
}

fn compile(source: &str, name: &str, flags: &[&str]) {
    let output = Path::new(&env::var_os("OUT_DIR").unwrap()).join(name);
    let mut compiler = cc::Build::new().opt_level(2).debug(false).get_compiler().to_command();
    compiler.args(flags).arg(Path::new("c").join(source)).arg("-o").arg(output);
    assert!(compiler.status().is_ok_and(|status| status.success()), "{compiler:?} failed");
}
