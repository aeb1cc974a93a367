//! Everyday programs, at sizes that pass the floors, raise nothing.

use crate::assert_quiet;
use crate::support::{Scratch, needs, shell};

/// 3,000 small files in 300 directories, and one of 80 MiB.
fn with_tree() -> Scratch {
    let dir = Scratch::new();
    for file in 0..3000 {
        dir.file(
            format!("tree/{}/{}/f{file}.txt", file % 30, file % 300),
            file.to_string().repeat(file % 700),
        );
    }
    dir.file("tree/large", vec![b'l'; 80 << 20]);
    dir
}

#[test]
fn copying_archiving_and_removing_a_tree() {
    needs!(Root, Program("tar"));
    let dir = with_tree();
    let script = "cp -r tree copy && tar cf tree.tar tree && rm -r copy && mkdir copy && tar xf tree.tar -C copy";
    assert_quiet(&dir, &shell(script), 50_000);
}

#[test]
fn git_add_and_status() {
    needs!(Root, Program("git"));
    let dir = with_tree();
    assert_quiet(
        &dir,
        &shell("rm tree/large && git init -q && git add . && git status -s >/dev/null"),
        30_000,
    );
}

#[test]
fn make_and_its_compilers() {
    needs!(Root, Program("make"), Program("gcc"));
    let dir = Scratch::new();
    let objects = (0..12).map(|part| {
        let headers =
            "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n";
        let name = if part == 0 { "main".into() } else { format!("part{part}") };
        dir.file(
            format!("{name}.c"),
            format!("{headers}int {name}(void) {{ return puts(\"\"); }}\n"),
        );
        format!(" {name}.o")
    });
    dir.file(
        "Makefile",
        format!("CC = gcc\nCFLAGS = -MD\nmain:{}\n-include *.d\n", objects.collect::<String>()),
    );
    assert_quiet(&dir, &shell("make -j2 && make"), 5_000);
}

#[test]
fn pythons_start_and_its_logging() {
    needs!(Root, Program("python3"));
    let dir = Scratch::new();
    let program = "import asyncio, decimal, email.parser, http.server, json, logging, unittest\n\
        logging.basicConfig(filename='log', format='%(asctime)s %(levelname)s %(message)s')\n\
        for request in range(3000): logging.warning('request %d was late', request)\n";
    dir.file("app.py", program);
    assert_quiet(&dir, &shell("python3 app.py"), 3_500);
}
